// Views describe elements with `h`, and `render` changes only what differs. So focus, typing and an open menu outlast
// each refresh, and users' text only ever becomes text nodes.

const SVG_TAGS = new Set(["svg", "path"]);
const USER_SET = new Set(["value", "checked"]); // a field's attributes of these names are only its defaults
const rendered = new WeakMap(); // each node's key and properties

export const byId = (id) => document.getElementById(id);

/** `tag` may end in classes, as "p.note". A row of a list needs a `key`. A child that is false or empty is left out. */
export function h(tag, props = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return { name, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null }, children };
}

export function render(parent, ...children) {
  const old = new Map([...parent.childNodes].map((node) => [rendered.get(node)?.key, node]));
  const nodes = [...keyed(children)].map(([key, child]) => {
    const node = old.get(key);
    old.delete(key);
    return patched(node ?? blank(child), key, child);
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function* keyed(children, path = "") {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) yield* keyed(child, `${path}${index}.`);
    else if (child) yield [`${path}${child.props?.key ?? index} ${child.name}`, child];
  }
}

function blank({ name }) {
  if (!name) return new Text();
  return SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
}

function patched(node, key, child) {
  const before = rendered.get(node)?.props ?? {};
  rendered.set(node, { key, props: child.props });
  if (!child.name) {
    if (node.data !== String(child)) node.data = child;
    return node;
  }
  render(node, ...child.children);
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (name === "key" || (value === before[name] && node.localName !== "select")) continue;
    if (name.startsWith("on") || (USER_SET.has(name) && "validity" in node)) {
      if (node[name] !== value) node[name] = value ?? "";
    } else if (value === false || value === null || value === undefined) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  return node;
}
