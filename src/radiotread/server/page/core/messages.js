// Brief messages, and the wrapper that turns a failed action into one.

import { byId, h, render } from "./dom.js";
import { refresh } from "./sources.js";

const SHOWN_MS = 6000;
let hiding;

function hide() {
  clearTimeout(hiding);
  render(byId("message"));
}

/** A failure stays until it is closed, or the next action begins. */
export function say(text, { failed = false } = {}) {
  hide();
  const close = h("button", { onclick: hide, "aria-label": "Close" }, "×");
  render(byId("message"), h("p.message", { class: failed && "failed" }, h("span", {}, text), close));
  if (!failed) hiding = setTimeout(hide, SHOWN_MS);
}

/** An event's handler, which ignores a second press while it works and then shows what the server holds. */
export const acting = (action) => async (event) => {
  const control = event.currentTarget;
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  hide();
  try {
    await action(event);
  } catch (error) {
    say(error.message, { failed: true });
  }
  control.ariaDisabled = null;
  await refresh();
};
