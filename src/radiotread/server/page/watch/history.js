// Where devices have been: tracks, time in zones, occupancy and events.

import { address, call } from "../core/api.js";
import { h } from "../core/dom.js";
import { say } from "../core/messages.js";
import { change, state } from "../core/state.js";
import { button, buttons, card, fields, link, list, menu, note, row } from "../core/widgets.js";
import { count, duration, joined, moment, place } from "../core/words.js";
import { floorOnView, isOnView, viewFloor } from "../plan/floors.js";
import { xyOf } from "../plan/map.js";
import { called, liveDevices } from "./devices.js";
import { allZones } from "./zones.js";

const HOUR_MS = 3_600_000;
const SPANS = [
  [1, "Last hour"],
  [24, "Last 24 hours"],
  [168, "Last 7 days"],
  [720, "Last 30 days"],
];
const LONGEST_TRACK_H = 24;
const BARS = 24;
const chosen = { open: false, device: "", zone: "", hours: "24", at_ms: Date.now() };
let track = null;

function choose(values) {
  Object.assign(chosen, values, { at_ms: Date.now() });
  track = null;
  change();
}

function queries() {
  const { device, zone, hours, at_ms } = chosen;
  const from_ms = at_ms - hours * HOUR_MS;
  const to_ms = Date.now();
  return {
    dwell: { from_ms, device, zone },
    events: { from_ms, device, zone },
    occupancy: { from_ms, zone, step_s: (hours * 3600) / BARS },
    track: { device, from_ms: Math.max(from_ms, to_ms - LONGEST_TRACK_H * HOUR_MS), to_ms },
  };
}

export function historySources() {
  const source = (name) => ({ route: `/history/${name}`, query: queries()[name], every_s: 10 });
  return chosen.open
    ? { dwell: source("dwell"), events: source("events"), occupancy: chosen.zone && source("occupancy") }
    : {};
}

/** A line for each stretch on the floor on view. */
export function trackShapes() {
  const stretches = [[]];
  for (const fix of track ?? []) {
    if (place(fix) && isOnView(fix)) stretches.at(-1).push(xyOf(fix));
    else if (stretches.at(-1).length) stretches.push([]);
  }
  return stretches.map((points, index) => ({ key: `track ${index}`, kind: "track", points }));
}

export function historyCard() {
  const [dwell, events] = [state.data.dwell?.dwell, state.data.events?.events];
  const devices = new Set(
    [chosen.device, ...[...liveDevices(), ...(dwell ?? [])].map(({ device }) => device)].filter(Boolean),
  );
  const setting = (name) => ({ value: chosen[name], onchange: ({ target }) => choose({ [name]: target.value }) });
  const csv = (text, name) =>
    link(text, address(`/history/${name}`, { ...queries()[name], format: "csv" }), { download: `${name}.csv` });
  return card(
    { title: "History", open: chosen.open, ontoggle: ({ target }) => choose({ open: target.open }) },
    fields(
      menu(
        "Device",
        [["", "All"], ...[...devices].sort().map((device) => [device, called(device)])],
        setting("device"),
      ),
      menu("Zone", [["", "All"], ...allZones().map(({ zone }) => [zone, zone])], setting("zone")),
    ),
    fields(
      menu("During", SPANS, setting("hours")),
      floorOnView() && button(track ? "Hide track" : "Show track", toggleTrack, { disabled: !chosen.device }),
    ),
    chosen.hours > LONGEST_TRACK_H && track && note(`A track shows the last ${LONGEST_TRACK_H} hours at most.`),
    chosen.zone && state.data.occupancy && occupancyChart(state.data.occupancy.occupancy),
    dwell && (dwell.length ? h("h3", {}, "Time in zones") : note("Nothing was in a zone in that time.")),
    list("Time in zones", dwell?.toSorted((a, b) => b.dwell_s - a.dwell_s) ?? [], dwellRow, 4),
    events?.length > 0 && h("h3", {}, "Events"),
    list("Events", events?.toReversed() ?? [], eventRow, 4),
    h("h3", {}, "Export as CSV"),
    buttons(
      csv("Time in zones", "dwell"),
      csv("Events", "events"),
      csv("Occupancy", "occupancy"),
      chosen.device && csv("Track", "track"),
    ),
  );
}

const dwellRow = ({ device, zone, visits, dwell_s }) =>
  row({ title: zone, detail: joined(called(device), count(visits, "visit")) }, h("span", {}, duration(dwell_s)));

const eventRow = ({ time_ms, device, zone, event }) =>
  row({ title: `${called(device)} ${event === "enter" ? "entered" : "left"} ${zone}`, detail: moment(time_ms) });

function occupancyChart(steps) {
  const { from_ms, step_s } = queries().occupancy;
  const most = Math.max(0, ...steps.map(({ peak }) => peak));
  const bar = ({ time_ms, peak }) => `M${(time_ms - from_ms) / step_s / 1000} 1h0.8v${-peak / most}h-0.8z`;
  const title = `The most devices at once in ${chosen.zone}: ${most}`;
  const picture = { viewBox: `0 0 ${BARS + 1} 1`, preserveAspectRatio: "none", role: "img", "aria-label": title };
  return (
    most > 0 && [
      h("h3", {}, title),
      h("svg.bars", picture, h("path", { d: steps.map(bar).join("") })),
      h("small.ends", {}, h("span", {}, moment(from_ms)), h("span", {}, "Now")),
    ]
  );
}

async function toggleTrack() {
  if (track) return choose({});
  const { device } = chosen;
  const fixes = (await call("GET", "/history/track", { query: queries().track, slow: true })).track;
  const last = fixes.findLast(place);
  if (device !== chosen.device) return;
  if (!last) return say(`${called(device)} has no positions in that time.`);
  track = fixes;
  viewFloor(last.floor);
}
