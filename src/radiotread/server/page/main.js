import { $, address, base, call, element, fill, offer, saying, venue } from "./common.js";
import { draw, drawDevices, tap } from "./plan.js";
import { showVersions } from "./versions.js";

const { venues, admin } = await call(`${base}v1/venues`);
const taps = []; // where the user has said "I am here", each [x, y, floor]
let floors = [], version;
const chosenFloor = () => floors.find(({ floor }) => String(floor) === $("floor").value);

async function showState() {
  const state = await call(""), { job } = state;
  const map = state.version ? `map version ${state.version}` : "no map yet";
  $("state").textContent = `${state.scan_count} scans, ${state.labelled_count} labelled; ${map}`;
  $("job").textContent = job ? `Last ${job.kind}: ${job.state}. ${job.message ?? ""}` : "";
  $("update").disabled = !state.version || state.method === "rooms";
  if (state.version === version) return;
  await Promise.all([loadFloors(), admin && showVersions()]);
  version = state.version;
}

async function loadFloors(level) {
  ({ floors } = await call("/floors"));
  offer($("floor"), floors.map(({ floor }) => String(floor)));
  if (level !== undefined) $("floor").value = level;
  // With nothing else to draw, the samples are all that shows a floor's shape.
  const bare = ({ plan_corners, walkable, rooms }) => !(plan_corners || walkable.length || Object.keys(rooms).length);
  if (admin && !version && floors.some(bare)) $("show-samples").checked = true;
  if (!floors.length) $("caption").textContent = "There is no plan. Upload one, or survey by room names alone.";
  await showFloor(Date.now());
}

async function showFloor(stamp) {
  const floor = chosenFloor();
  const wanted = $("show-samples").checked && floor?.surveyed_corners;
  const { samples = [] } = wanted ? await call(`/floors/${floor.floor}/samples`) : {};
  draw({ floor, samples, taps: taps.filter((tap) => tap[2] === floor?.floor), ...(stamp && { stamp }) });
}

function showDevices(devices) {
  const where = ({ reason, room, room_probability, floor, radius_m }) =>
    reason ?? (room_probability ? `${room}, ${Math.round(100 * room_probability)}%` : `${room ?? `floor ${floor}`}, ±${radius_m.toFixed(1)} m`);
  const rows = devices.map(({ device, fix, age_s }) => [device, where(fix), `${Math.round(age_s)} s`]);
  fill($("devices"), ["Device", "Where", "Age"], rows.length ? rows : [["None is sending.", "", ""]]);
  offer($("device"), devices.map(({ device }) => device));
  drawDevices(devices);
  const chosen = devices.find(({ device }) => device === $("device").value);
  $("here").disabled = !chosen;
  $("stop").hidden = !chosen?.labelling_s;
  if (chosen?.labelling_s) $("stop").textContent = `Stop (${Math.ceil(chosen.labelling_s)} s left, ${chosen.labelled} labelled)`;
}

function watch() {
  const socket = new WebSocket(address("/devices").replace("http", "ws"));
  socket.onmessage = (event) => showDevices(JSON.parse(event.data).devices);
  socket.onclose = () => {
    showDevices([]);
    setTimeout(watch, 2000);
  };
}

async function label() {
  const label = { device: $("device").value, room: $("room").value || null };
  if (chosenFloor()) {
    const [x_m, y_m] = await tap("Tap where the device is, and keep it there until the count ends.");
    Object.assign(label, { x_m, y_m, floor: chosenFloor().floor });
    taps.push([x_m, y_m, label.floor]);
  }
  await call("/label", "POST", label);
  await showFloor();
}

async function putPlan(level, image, width_m, [x_m, y_m] = [0, 0]) {
  const { width, height } = await createImageBitmap(image);
  const place = new URLSearchParams({ width_m, height_m: (width_m * height) / width, x_m, y_m });
  await call(`/floors/${level}/plan?${place}`, "PUT", image);
  $("plan-width").value = Number(width_m).toFixed(1);
  await loadFloors(level);
}

async function measure() {
  const { floor, plan_corners: corners } = chosenFloor() ?? {};
  if (!corners) throw new Error("Upload a plan of this floor first.");
  const start = await tap("Tap one end of the known length.");
  draw({ taps: [start] });
  const end = await tap("Tap its other end.");
  const factor = $("known-length").value / Math.hypot(end[0] - start[0], end[1] - start[1]);
  const image = await (await fetch(address(`/floors/${floor}/plan`))).blob();
  await putPlan(floor, image, factor * (corners[1][0] - corners[0][0]), corners[0]);
}

async function makeToken() {
  const { token, venue } = await call("/tokens", "POST", { name: "made on the page" });
  const root = `${location.origin}/t/${token}`;
  const addresses = {
    "FIND3 server address": root,
    "FIND3 family": venue,
    "Sensor Logger push URL": `${root}/v1/venues/${encodeURIComponent(venue)}/sensor-logger`,
    "This page, for the contributor": `${root}/`,
  };
  const rows = Object.entries(addresses).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  $("addresses").replaceChildren(...rows);
}

function taken(input) {
  const files = [...input.files];
  input.value = ""; // or choosing the same files again would do nothing
  return files;
}

function receipt({ stored, duplicates, left_out }) {
  const left = Object.entries(left_out).map(([why, count]) => ` Left out: ${count} x ${why}.`);
  return `${stored} scans stored, ${duplicates} were there already.${left.join("")}`;
}

async function uploadRecordings({ target }) {
  $("uploaded").replaceChildren();
  for (const file of taken(target)) {
    const outcome = await call(`/uploads?${new URLSearchParams({ name: file.name })}`, "POST", file).then(receipt, (error) => error.message);
    $("uploaded").append(element("p", {}, outcome.startsWith(file.name) ? outcome : `${file.name}: ${outcome}`));
  }
}

document.body.classList.toggle("is-admin", admin);
offer($("venue"), venues);
$("venue").value = [venue, "default", ...venues].find((name) => venues.includes(name));
$("venue").onchange = () => (location.hash = encodeURIComponent($("venue").value));
addEventListener("hashchange", () => location.reload());
$("floor").onchange = $("show-samples").onchange = saying(() => showFloor());
$("here").onclick = saying(label);
$("stop").onclick = saying(() => call("/label", "POST", { device: $("device").value, seconds: 0 }));
$("plan-file").onchange = saying(({ target }) => putPlan($("plan-floor").value, taken(target)[0], $("plan-width").value));
$("measure").onclick = saying(measure);
$("make-token").onclick = saying(makeToken);
$("recordings").onchange = saying(uploadRecordings);
for (const job of ["fit", "update"]) $(job).onclick = saying(() => call(`/${job}`, "POST").then(showState));

watch();
for (;;) {
  await saying(showState)();
  await new Promise((resolve) => setTimeout(resolve, 2000));
}
