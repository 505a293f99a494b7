// Draws the floor on view, with what the open tab puts on it, and the controls over it.

import { byId, h, render } from "../core/dom.js";
import { state } from "../core/state.js";
import { icon, select } from "../core/widgets.js";
import { floorOnView, levels, viewFloor } from "./floors.js";
import { coverage, ground } from "./ground.js";
import { frame, latLng, map, showWhole } from "./map.js";
import { drawPins } from "./pins.js";

const layers = new Map(); // by key: each with what it was made from

/** `pins` are those of `drawPins`. Each shape is { key, points, kind, closed }. */
export function drawStage({ pins = [], shapes = [], samples }) {
  const floor = floorOnView();
  render(byId("plan-controls"), floor ? controls(floor) : state.data.floors && empty());
  if (!floor) {
    drawLayers([]);
    return drawPins([]);
  }
  const { points = [], more } = state.picking ?? {};
  const picked = points.map((xy, index) => ({ key: `picked ${index}`, xy, kind: "picked" }));
  frame(`${floor.floor} ${floor.plan_stamp}`, extent(floor, pins));
  drawLayers([
    ["ground", floor.walkable, () => ground(floor)],
    ...(samples ? [["samples", samples, () => coverage(samples)]] : []),
    ...[...shapes, { key: "picked", points, kind: "picked", closed: more }].map((one) => [
      one.key,
      JSON.stringify(one),
      () => shape(one),
    ]),
  ]);
  drawPins([...picked, ...pins, ...(samples ? [] : roomNames(floor))]);
}

/** Each is a key, what the layer shows, and how to make it. It is made again only when what it shows changes. */
function drawLayers(wanted) {
  const shows = new Map(wanted);
  for (const [key, { source, layer }] of layers) {
    if (shows.get(key) === source) continue;
    layer.remove();
    layers.delete(key);
  }
  for (const [key, source, make] of wanted) if (!layers.has(key)) layers.set(key, { source, layer: make().addTo(map) });
}

const shape = ({ points, kind, closed }) =>
  (closed ? L.polygon : L.polyline)(points.map(latLng), { className: kind, interactive: false });

function extent(floor, pins) {
  const drawn = [...(floor.plan_corners ?? []), ...floor.walkable.flat(), ...Object.values(floor.rooms).flat(2)];
  const fixed = drawn.length ? [] : pins.filter(({ radius_m }) => !radius_m).map(({ xy }) => xy);
  return [...drawn, ...(floor.surveyed_corners ?? []), ...fixed];
}

const roomNames = (floor) =>
  Object.entries(floor.rooms)
    .filter(([, rings]) => rings.length)
    .map(([name, [ring]]) => areaName("room", name, ring));

/** A pin that is only a name, in the middle of an area. */
export function areaName(kind, name, points) {
  const { min, max } = L.bounds(points);
  const y = (min.y + max.y) / 2;
  return {
    key: `${kind} ${name}`,
    kind: `area ${kind}`,
    label: name,
    xy: [(min.x + max.x) / 2, y],
    across: [
      [min.x, y],
      [max.x, y],
    ],
  };
}

function controls({ floor }) {
  const tool = (name, d, onclick) => h("button", { "aria-label": name, title: name, onclick }, icon(d));
  const options = levels().map((level) => [level, `Floor ${level}`]);
  return [
    select(options, { "aria-label": "Floor", value: String(floor), onchange: ({ target }) => viewFloor(target.value) }),
    h(
      "div.tools",
      {},
      tool("Zoom out", "M5 12h14", () => map.zoomOut()),
      tool("Zoom in", "M5 12h14M12 5v14", () => map.zoomIn()),
      tool("Show the whole floor", "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5", showWhole),
    ),
  ];
}

const empty = () =>
  h(
    "div.empty",
    {},
    icon("M3 4h18v16H3zM3 12h6M13 12h8M13 4v4M13 12v8"),
    h("b", {}, "No floor plan yet"),
    h("p", {}, "With a plan, devices show here as dots. Without one, they are placed by room."),
  );
