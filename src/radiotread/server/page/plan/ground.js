// What lies under everything: a floor's picture and outlines, and its samples.

import { call } from "../core/api.js";
import { latLng, map } from "./map.js";

export const REACH_M = 5;
const TRUSTED = 0.5;
const RETRY_MS = 3000;
const pictures = new Map(); // by stamp, the promise of an address

for (const [index, name] of ["picture", "outlines", "reach", "samples"].entries()) {
  map.createPane(name).style.zIndex = 300 + index;
}
const renderers = {
  outlines: L.svg({ pane: "outlines" }),
  reach: L.canvas({ pane: "reach" }),
  samples: L.canvas({ pane: "samples" }),
};
const outline = (rings, className) =>
  L.polygon(
    rings.map((ring) => ring.map(latLng)),
    { className, renderer: renderers.outlines, interactive: false },
  );

export function ground(floor) {
  const group = L.layerGroup([outline(floor.walkable, "walkable"), outline(Object.values(floor.rooms).flat(), "room")]);
  if (floor.plan_corners) {
    pictureOf(floor).then((url) =>
      group.addLayer(L.imageOverlay(url, floor.plan_corners.map(latLng), { pane: "picture" })),
    );
  }
  return group;
}

function pictureOf({ floor, plan_stamp }) {
  const fetched = async () => {
    try {
      return URL.createObjectURL(await call("GET", `/floors/${floor}/plan`, { slow: true }));
    } catch (error) {
      if (error.status === 404) return new Promise(() => {}); // it was removed meanwhile
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      return fetched();
    }
  };
  if (!pictures.has(plan_stamp)) pictures.set(plan_stamp, fetched());
  return pictures.get(plan_stamp);
}

/** Each sample is x, y and reliability. */
export function coverage(samples) {
  const style = (pane, fillColor, radius) => ({
    renderer: renderers[pane],
    fillColor,
    radius,
    fillOpacity: 1,
    stroke: false,
    interactive: false,
  });
  return L.layerGroup(
    samples.flatMap((sample) =>
      sample[2] < TRUSTED
        ? [L.circleMarker(latLng(sample), style("samples", "#c8322b", 2.5))]
        : [
            L.circle(latLng(sample), style("reach", "#5cc49a", REACH_M)),
            L.circleMarker(latLng(sample), style("samples", "#14694c", 1.4)),
          ],
    ),
  );
}
