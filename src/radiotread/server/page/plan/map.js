// The Leaflet map. Its plane is the venue's metres.

import { byId } from "../core/dom.js";
import { state } from "../core/state.js";
import { viewFloor } from "./floors.js";

const PADDING = { paddingTopLeft: [12, 54], paddingBottomRight: [12, 20] }; // clear of the controls
const LEAST_SPAN_M = 4;

export const map = L.map(byId("plan"), {
  crs: L.CRS.Simple,
  center: [0, 0],
  zoom: 3,
  minZoom: -6,
  maxZoom: 9,
  zoomSnap: 0,
  zoomControl: false,
  attributionControl: false,
  doubleClickZoom: false,
  trackResize: false,
  keyboardPanDelta: 20, // fine enough to aim with; Shift makes it three times as far
});
L.control.scale({ imperial: false, maxWidth: 80 }).addTo(map);

export const latLng = ([x, y]) => L.latLng(y, x);
export const xyOf = ({ x_m, y_m }) => [x_m, y_m];
export const pixelsApart = (a, b) => map.project(latLng(a)).distanceTo(map.project(latLng(b)));

let whole = null; // the bounds of the floor on view
let identity = null;
let moved = false; // whether the user has left the view of the whole floor
let fitting = false;

/** Show all of these points, at once if they are of another floor or plan, and else unless the user is busy with it. */
export function frame(name, points) {
  const bounds = L.latLngBounds((points.length ? points : [[0, 0]]).map(latLng));
  const middle = bounds.getCenter();
  for (const side of [-0.5, 0.5]) bounds.extend([middle.lat + side * LEAST_SPAN_M, middle.lng + side * LEAST_SPAN_M]);
  const again = name !== identity || (!moved && !state.picking && !bounds.equals(whole));
  [identity, whole] = [name, bounds];
  if (again) showWhole();
}

export function showWhole() {
  if (!whole || !map.getSize().y) return;
  fitting = true;
  map.fitBounds(whole, { ...PADDING, animate: false });
  fitting = moved = false;
}

/** Bring something with a floor and a place to the middle. */
export function goTo(thing) {
  viewFloor(thing.floor);
  // After the floor has been drawn, which frames it.
  queueMicrotask(() => map.setView(latLng(xyOf(thing)), Math.max(map.getZoom(), map.getBoundsZoom(whole) + 0.7)));
}

map.on("movestart", () => {
  moved ||= !fitting;
});

new ResizeObserver(() => {
  fitting = true;
  map.invalidateSize({ animate: false });
  fitting = false;
  if (!moved) showWhole();
}).observe(map.getContainer());
