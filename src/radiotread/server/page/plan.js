// The floor's drawing. Its units are metres, with y turned over since SVG's points down.

import { $, address } from "./common.js";

const DOUBTED = 0.5, REACH_M = 5, SILENT_S = 10;
const svg = $("plan"), markers = new Map();
const [ground, people] = [shape("g"), shape("g")];
svg.append(ground, people);
let pixel = 1, zoom = 1, drawn = {}, tapped = null;

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const circle = (kind, [x, y], r) => shape("circle", { class: kind, cx: x, cy: -y, r });
const outline = (kind, rings) =>
  shape("path", { class: kind, d: rings.map((ring) => `M${ring.map(([x, y]) => `${x},${-y}`).join("L")}Z`).join("") });

// What is not given stays as it was.
export function draw(changes = {}) {
  const { floor, samples = [], taps = [], stamp } = Object.assign(drawn, changes);
  $("frame").hidden = !floor;
  if (!floor) return;
  const rooms = Object.values(floor.rooms).flat();
  const points = [floor.plan_corners ?? [], floor.surveyed_corners ?? [], ...floor.walkable, ...rooms].flat();
  const span = (axis) => [Math.min, Math.max].map((pick) => points.reduce((at, point) => pick(at, point[axis]), points[0]?.[axis] ?? 0));
  const [[west, east], [south, north]] = [span(0), span(1)];
  const margin = 0.03 * Math.max(east - west, north - south) + 0.5;
  const [width, height] = [east - west + 2 * margin, north - south + 2 * margin];
  // A frame has no width until its part of the page is shown.
  pixel = Math.max(width / ($("frame").clientWidth || innerWidth), height / (0.7 * innerHeight)) / zoom;
  svg.setAttribute("viewBox", [west - margin, -north - margin, width, height].join(" "));
  Object.assign(svg.style, { width: `${width / pixel}px`, height: `${height / pixel}px` });
  svg.style.setProperty("--metres-per-pixel", pixel);

  const pictures = [floor.plan_corners].filter(Boolean).map(([[x, low], [right, top]]) => {
    const href = address(`/floors/${floor.floor}/plan?${stamp}`);
    return shape("image", { href, x, y: -top, width: right - x, height: top - low, preserveAspectRatio: "none" });
  });
  const reliable = samples.filter((sample) => sample[2] >= DOUBTED);
  ground.replaceChildren(
    ...pictures,
    outline("walkable", floor.walkable),
    shape("g", { opacity: 0.5 }, ...reliable.map((sample) => circle("reach", sample, REACH_M))),
    outline("room", rooms),
    ...reliable.map((sample) => circle("sample", sample, 1.5 * pixel)),
    ...samples.filter((sample) => sample[2] < DOUBTED).map((sample) => circle("doubted", sample, 3 * pixel)),
    ...taps.map((tap) => circle("tap", tap, 5 * pixel)),
  );
  const key = samples.length ? ` Green is within ${REACH_M} m of a reliable sample; red labels are doubted.` : "";
  $("caption").textContent = `${(east - west).toFixed(1)} m across. A circle holds its device 95% of the time.${key}`;
}

export function drawDevices(devices) {
  const here = new Map(devices.filter(({ fix }) => fix.floor === drawn.floor?.floor).map((one) => [one.device, one]));
  for (const [name, marker] of markers) if (!here.has(name) && markers.delete(name)) marker.remove();
  for (const [name, { fix, age_s }] of here) {
    if (!markers.has(name)) markers.set(name, people.appendChild(shape("g", { class: "device" })));
    const marker = markers.get(name), silent = age_s >= SILENT_S;
    const text = shape("text", { y: -11 * pixel }, name + (silent ? ` (${Math.round(age_s)} s ago)` : ""));
    marker.replaceChildren(circle("radius", [0, 0], fix.radius_m), circle("dot", [0, 0], 7 * pixel), text);
    marker.classList.toggle("silent", silent);
    marker.style.transform = `translate(${fix.x_m}px, ${-fix.y_m}px)`;
  }
}

// The next place tapped, as [x, y].
export function tap(hint) {
  $("hint").textContent = hint;
  svg.classList.add("tapping");
  $("frame").scrollIntoView({ block: "nearest" });
  return new Promise((resolve) => (tapped = resolve));
}

svg.onclick = (event) => {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  svg.classList.remove("tapping");
  $("hint").textContent = "";
  tapped?.([x, -y]);
};
for (const [id, factor] of [["zoom-in", 1.6], ["zoom-out", 1 / 1.6]]) {
  $(id).onclick = () => {
    zoom = Math.min(Math.max(zoom * factor, 1), 17);
    draw();
  };
}
addEventListener("resize", () => draw());
