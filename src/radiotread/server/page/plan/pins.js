// Things at a place on the plan, with labels that keep out of each other's way.

import { h, render } from "../core/dom.js";
import { state } from "../core/state.js";
import { latLng, map, pixelsApart } from "./map.js";

const CLEARANCE_PX = 11; // from a pin's middle to its label
const drawn = new Map(); // by key

/**
 * Each pin is { key, xy, kind } and perhaps `sign` (shown in it), `label`, `title`, `radius_m`, `onclick`, and
 * `across`, two points that its label must fit between. Earlier pins get their labels first.
 */
export function drawPins(pins) {
  const keys = new Set(pins.map(({ key }) => key));
  for (const [key, { marker, circle }] of drawn) {
    if (keys.has(key)) continue;
    drawn.delete(key);
    marker.remove();
    circle?.remove();
  }
  for (const [rank, pin] of pins.entries()) drawPin(pin, rank);
  placeLabels();
}

function drawPin(pin, rank) {
  const at = latLng(pin.xy);
  const icon = L.divIcon({ className: "pin", iconSize: [0, 0] });
  const one = drawn.get(pin.key) ?? { marker: L.marker(at, { icon, interactive: false, keyboard: false }).addTo(map) };
  drawn.set(pin.key, Object.assign(one, { pin, rank }));
  one.marker.setLatLng(at).setZIndexOffset(pin.across ? -10_000 : 0);
  if (pin.radius_m) {
    one.circle ??= L.circle(at, { className: "radius", interactive: false }).addTo(map);
    one.circle.setLatLng(at).setRadius(pin.radius_m);
  }
  const pressable = pin.onclick && !state.picking;
  // Its row in the panel does the same, so the keyboard need not stop at every pin.
  const props = pressable ? { onclick: pin.onclick, tabindex: -1, "aria-label": pin.title } : {};
  render(
    one.marker.getElement(),
    h(pressable ? "button.spot" : "span.spot", { class: pin.kind, title: pin.title, ...props }, pin.sign),
    pin.label && h("span.label", { class: pin.kind }, pin.label),
  );
}

/** A label goes above its pin or else below, and is hidden if neither is free. */
function placeLabels() {
  const all = [...drawn.values()]
    .sort((a, b) => a.rank - b.rank)
    .map(({ pin, marker }) => {
      const label = marker.getElement().querySelector(".label");
      return {
        pin,
        label,
        at: map.project(marker.getLatLng()),
        size: label && L.point(label.offsetWidth, label.offsetHeight),
      };
    });
  const taken = all.filter(({ pin }) => !pin.across).map(({ at }) => box(at, L.point(16, 16)));
  for (const { pin, label, at, size } of all.filter((one) => one.label)) {
    const shift = CLEARANCE_PX + size.y / 2;
    const fits = !pin.across || pixelsApart(...pin.across) > size.x;
    const shifts = fits ? (pin.across ? [0] : [-shift, shift]) : [];
    const free = shifts.find((dy) => !taken.some((other) => other.overlaps(box(at.add([0, dy]), size))));
    label.style.visibility = free === undefined ? "hidden" : "";
    if (free === undefined) continue;
    label.style.top = `${free}px`;
    taken.push(box(at.add([0, free]), size));
  }
}

const box = (middle, size) => L.bounds(middle.subtract(size.divideBy(2)), middle.add(size.divideBy(2)));

map.on("zoomend", placeLabels);
