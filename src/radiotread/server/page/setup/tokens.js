// Contributors' tokens, and what to enter in a phone.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { state } from "../core/state.js";
import { button, buttons, card, fields, list, nameField, note, row, warning } from "../core/widgets.js";
import { count, joined, moment } from "../core/words.js";

const LOOPBACK = /^(localhost|127\.|0\.0\.0\.0|\[::1?\])/;
const UNREACHABLE =
  "Only this computer can reach this address. For a phone, start the server with --host 0.0.0.0, and open this page by the computer's network address.";

const nameOf = ({ name, id }) => name || `Token ${id}`;

export function tokensCard() {
  const tokens = state.data.tokens?.tokens ?? [];
  const rowOf = (token) =>
    row(
      {
        key: token.id,
        title: nameOf(token),
        detail: joined(token.created_ms && moment(token.created_ms), token.devices.join(", ")),
      },
      button("Rename", () => rename(token)),
      button("Withdraw", () => withdraw(token)),
    );
  return card(
    { title: "People and phones", status: count(tokens.length, "token") },
    note("Give each person a token. It lets them send scans and mark places, and see only their own devices."),
    list("Tokens", tokens, rowOf),
    buttons(button("Connect a phone", connectPhone)),
  );
}

export async function connectPhone() {
  const made = await ask({
    title: "Connect a phone",
    body: nameField("Whose is it?"),
    yes: "Make a token",
    submit: (body) => call("POST", "/tokens", { body }),
  });
  if (!made) return;
  const root = new URL(`../${made.token}`, location.href).href;
  await ask({
    title: `For ${made.name}`,
    text: "These are shown only this once.",
    body: [
      LOOPBACK.test(location.hostname) && warning(UNREACHABLE),
      copyable("Their link to this page", `${root}/`),
      copyable("FIND3 server address", root),
      copyable("FIND3 family", state.venue),
      copyable("Sensor Logger push URL", root + path`/v1/venues/${state.venue}/sensor-logger`),
      copyable("Token, for a laptop or a program", made.token),
    ],
    yes: "Done",
    no: null,
  });
}

/** The whole text shows, since it may have to be typed into a phone. */
function copyable(name, text) {
  const copy = ({ target }) => {
    getSelection().selectAllChildren(target.parentNode.querySelector("code"));
    // Unlike navigator.clipboard, this works over plain HTTP.
    if (document.execCommand("copy")) target.firstChild.data = "Copied";
  };
  return fields(h("p.field", {}, name, h("code", {}, text)), h("button", { type: "button", onclick: copy }, "Copy"));
}

const rename = ({ id, name }) =>
  ask({
    title: "Rename the token",
    body: nameField("Whose is it?", { value: name }),
    submit: (body) => call("PATCH", path`/tokens/${id}`, { body }),
  });

const withdraw = (token) =>
  ask({
    title: `Withdraw the token of ${nameOf(token)}?`,
    text: "Their link and phones stop working at once. What they have sent stays.",
    yes: "Withdraw",
    danger: true,
    submit: () => call("DELETE", path`/tokens/${token.id}`),
  });
