// The pieces that every panel is made of.

import { h } from "./dom.js";
import { acting } from "./messages.js";
import { change } from "./state.js";
import { number } from "./words.js";

const FIRST_ROWS = 8;
const lengths = new Map(); // of the lists that were asked for more

export const icon = (d) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d }));
export const note = (...text) => h("p.note", {}, text);
export const warning = (...text) => h("p.warning", {}, text);
export const buttons = (...children) => h("div.buttons", {}, children);
export const fields = (...children) => h("div.fields", {}, children);

/** `tone` is "good", "warn" or "bad". */
export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export const button = (text, action, props = {}) =>
  h("button", { type: "button", onclick: acting(action), ...props }, text);

export const link = (text, href, props = { target: "_blank" }) => h("a.button", { href, ...props }, text);

/** `action` takes the chosen files. */
export function fileButton(text, action, { class: kind, ...props } = {}) {
  const onchange = acting(({ target }) => {
    const files = [...target.files];
    target.value = ""; // or choosing the same file again would do nothing
    return files.length && action(files);
  });
  return h("label.button", { class: kind }, text, h("input.unseen", { type: "file", onchange, ...props }));
}

export const field = (text, props) => h("label.field", {}, text, h("input", { autocomplete: "off", ...props }));
export const nameField = (text, props) =>
  field(text, { name: "name", required: true, maxlength: 200, pattern: ".*\\S.*", ...props });
export const numberField = (text, props) => field(text, { type: "number", step: "any", required: true, ...props });
export const floorField = (value) => numberField("Floor", { name: "floor", step: 1, min: -999, max: 999, value });
export const checkbox = (text, props) => h("label.check", {}, h("input", { type: "checkbox", ...props }), text);

/** `options` are pairs of a value and its text. */
export const select = (options, props) =>
  h(
    "select",
    props,
    options.map(([value, text]) => h("option", { key: value, value: String(value) }, text)),
  );

export const menu = (text, options, props) => h("label.field", {}, text, select(options, props));

/** A card that folds. `status` shows beside its title. */
export const card = ({ title, status, ...props }, ...body) =>
  h(
    "details.card",
    { key: title, id: title.toLowerCase().replaceAll(" ", "-"), ...props },
    h("summary", {}, h("h2", {}, title), h("span.status", {}, status)),
    h("div.body", {}, body),
  );

export const row = ({ key, title, badges, detail, selected }, ...actions) =>
  h(
    "li.row",
    { key, "aria-current": selected },
    h(
      "div.text",
      {},
      h("div.title", {}, h("b", {}, title), badges),
      [detail].flat().map((line) => line && h("small", {}, line)),
    ),
    actions.flat().some(Boolean) && buttons(actions),
  );

/** The first few items as rows, and a button for more. */
export function list(name, items, rowOf, first = FIRST_ROWS) {
  const length = lengths.get(name) ?? first;
  const more = () => {
    lengths.set(name, length * 5);
    change();
  };
  return [
    items.length > 0 && h("ul.list", { "aria-label": name }, items.slice(0, length).map(rowOf)),
    items.length > length && button(`Show more (${number(items.length - length)})`, more, { class: "quiet" }),
  ];
}

/** Figures side by side, each a pair of a number and what it counts. */
export const figures = (...pairs) =>
  h(
    "div.figures",
    {},
    pairs.map(([value, name]) => h("p", {}, h("b", {}, number(value)), " ", name)),
  );
