// What the page shows. The choices are kept in its address, as #venue?tab=survey&floor=1, so a reload keeps them.

const KEPT = ["tab", "floor", "device"];
const [named, query] = location.hash.slice(1).split("?");
const choices = new URLSearchParams(query);

export const state = {
  ...Object.fromEntries(KEPT.map((name) => [name, choices.get(name)])),
  venue: new URLSearchParams(`venue=${named}`).get("venue"),
  admin: false,
  trouble: null, // why the server's answers may be out of date
  picking: null,
  data: {}, // the latest answer of each source
};

let draw = () => {};
let due = false;

export function onChange(listener) {
  draw = listener;
}

/** With no values, it only draws the page again. */
export function change(values = {}) {
  Object.assign(state, values);
  if (KEPT.some((name) => name in values)) {
    const kept = KEPT.filter((name) => state[name]).map((name) => [name, state[name]]);
    history.replaceState(null, "", `#${encodeURIComponent(state.venue)}?${new URLSearchParams(kept)}`);
  }
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

export function openVenue(name) {
  location.hash = encodeURIComponent(name);
}

addEventListener("hashchange", () => location.reload());
