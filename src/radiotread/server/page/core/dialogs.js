// Questions and forms, as modal dialogs.

import { h, render } from "./dom.js";

/**
 * Resolves with the fields' values, or with null if cancelled. `submit` takes the values while the dialog is still
 * open, so a refusal shows beside what was typed. If it returns something, the dialog resolves with that.
 */
export function ask({ title, text, body, yes = "Save", no = "Cancel", danger = false, submit }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.ariaLabel = title;
  let result = null;

  async function onsubmit(event) {
    event.preventDefault();
    const values = valuesOf(event.target);
    draw({ busy: true });
    try {
      result = (await submit?.(values)) ?? values;
      dialog.close();
    } catch (error) {
      draw({ failure: error.message });
    }
  }

  function draw({ busy, failure }) {
    const buttons = [
      no && h("button", { type: "button", onclick: () => dialog.close(), autofocus: danger && !body }, no),
      h("button", { class: danger ? "danger" : "primary", disabled: busy }, yes),
    ];
    const paragraphs = [text].flat().map((one) => one && h("p", {}, one));
    const problem = h("p.problem", { role: "alert" }, failure);
    render(
      dialog,
      h("form", { onsubmit }, h("h2", {}, title), paragraphs, body, problem, h("div.buttons", {}, buttons)),
    );
  }

  draw({});
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(result);
    };
  });
}

/** An empty field is null. */
function valuesOf(form) {
  const value = (input) => {
    if (input.type === "checkbox") return input.checked;
    if (!input.value.trim()) return null;
    return input.type === "number" ? input.valueAsNumber : input.value.trim();
  };
  return Object.fromEntries([...form.elements].filter(({ name }) => name).map((input) => [input.name, value(input)]));
}
