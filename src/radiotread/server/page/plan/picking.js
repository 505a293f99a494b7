// Choosing places on the plan, by tapping or with the keyboard.

import { h } from "../core/dom.js";
import { say } from "../core/messages.js";
import { change, state } from "../core/state.js";
import { floorOnView } from "./floors.js";
import { map } from "./map.js";

/**
 * Resolves with { points, floor, stamp }, or with null if cancelled. `hints` has a text for each point. If `more` is
 * set, further points are taken under the last hint until the user has finished.
 */
export function pick(hints, { more = false } = {}) {
  const opener = document.activeElement;
  return new Promise((resolve) => {
    const end = (result) => {
      change({ picking: null });
      queueMicrotask(() => opener.focus());
      resolve(result);
    };
    const { floor, plan_stamp: stamp } = floorOnView();
    change({ picking: { hints, more, end, points: [], floor, stamp } });
    queueMicrotask(() => map.getContainer().focus());
  });
}

/** One place, as the fields of a request and its stamp. */
export async function pickPlace(hint) {
  const picked = await pick([hint]);
  if (!picked) return null;
  const [[x_m, y_m]] = picked.points;
  return { place: { x_m, y_m, floor: picked.floor }, stamp: picked.stamp };
}

/** Points belong to one floor, and to the plan that the user was looking at. */
export function followFloor() {
  const { picking } = state;
  const floor = floorOnView();
  if (!picking) return;
  if (floor && floor.floor !== picking.floor) {
    Object.assign(picking, { points: [], floor: floor.floor, stamp: floor.plan_stamp });
  } else if (floor?.plan_stamp !== picking.stamp) {
    picking.end(null);
    say("The plan has just been changed. Choose the place again.", { failed: true });
  }
}

export function prompt() {
  const { hints, more, points, end } = state.picking;
  const undo = () => change({ picking: { ...state.picking, points: points.slice(0, -1) } });
  return h(
    "div.prompt",
    {},
    h("p", { role: "status" }, hints[Math.min(points.length, hints.length - 1)]),
    h("small.keys", {}, "Or move the plan under the cross with the arrow keys, and press Enter."),
    h(
      "div.buttons",
      {},
      h("button", { onclick: () => end(null) }, "Cancel"),
      points.length > 0 && h("button", { onclick: undo }, "Undo"),
      more && h("button.primary", { onclick: finish, disabled: points.length < hints.length }, "Finish"),
    ),
  );
}

function finish() {
  const { points, floor, stamp, end } = state.picking;
  end({ points, floor, stamp });
}

function add({ lng, lat }) {
  const { picking } = state;
  if (!picking) return;
  picking.points = [...picking.points, [lng, lat].map((value) => Math.round(value * 1000) / 1000)];
  if (!picking.more && picking.points.length === picking.hints.length) finish();
  else change();
}

map.on("click", ({ latlng }) => add(latlng));

addEventListener("keydown", (event) => {
  if (!state.picking) return;
  if (event.key === "Escape") state.picking.end(null);
  if (event.target !== map.getContainer()) return;
  if (event.key === "Enter") {
    event.preventDefault(); // or it would also press the button that gets the focus back
    add(map.getCenter());
  }
});
