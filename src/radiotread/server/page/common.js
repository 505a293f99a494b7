// Talking to the server, and building elements. Users' text only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);
export const venue = decodeURIComponent(location.hash.slice(1)) || null;
export const base = new URL(".", location.href).href; // it holds the token
export const address = (path) => `${base}v1/venues/${encodeURIComponent($("venue").value)}${path}`;

export async function call(path, method = "GET", body = undefined) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const reply = await fetch(path.startsWith(base) ? path : address(path), { method, body: sent });
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply.status === 204 ? null : reply.json();
}

let hiding;
export function say(text) {
  Object.assign($("message"), { textContent: text, hidden: false });
  clearTimeout(hiding);
  hiding = setTimeout(() => ($("message").hidden = true), 6000);
}

export const saying = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    say(error.message);
  }
};

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, action) => element("button", { onclick: saying(action) }, text);

export function fill(table, headers, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  table.replaceChildren(...(rows.length ? [row("th", headers)] : []), ...rows.map((cells) => row("td", cells)));
}

// Left alone when nothing has changed, or a phone would close the menu under the user's finger.
export function offer(select, values) {
  const chosen = select.value;
  if (JSON.stringify([...select.options].map((option) => option.value)) === JSON.stringify(values)) return;
  select.replaceChildren(...values.map((value) => new Option(value, value)));
  if (values.includes(chosen)) select.value = chosen;
}
