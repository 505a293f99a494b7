// Zones, and who is in them.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { state } from "../core/state.js";
import { badge, button, buttons, card, list, nameField, note, row } from "../core/widgets.js";
import { count } from "../core/words.js";
import { floorOnView, isOnView, viewFloor } from "../plan/floors.js";
import { pick } from "../plan/picking.js";
import { areaName } from "../plan/stage.js";
import { called } from "./devices.js";

const CORNERS = [
  "Tap the zone's first corner.",
  "Tap its next corner.",
  "Tap the other corners in order, and then Finish.",
];

export const allZones = () => state.data.zones?.zones ?? [];
const drawnOnView = () => allZones().filter((one) => one.kind === "drawn" && isOnView(one));
const route = (zone) => path`/zones/${zone}`;

export const zoneShapes = () =>
  drawnOnView().map(({ zone, polygon }) => ({ key: `zone ${zone}`, kind: "zone", points: polygon, closed: true }));
export const zonePins = () => drawnOnView().map(({ zone, polygon }) => areaName("zone", zone, polygon));

export function zonesCard() {
  const zones = allZones();
  // Drawn zones have buttons, so they keep their places while people move.
  const rank = ({ kind, devices }) => (kind === "drawn" ? 0 : devices.length ? 1 : 2);
  return card(
    {
      title: "Zones",
      status: `${zones.filter(({ devices }) => devices.length).length} of ${count(zones.length, "zone")} occupied`,
    },
    note("Each room is a zone, and more can be drawn. Entering and leaving them is kept as history."),
    state.admin && floorOnView() && buttons(button("Draw a zone", () => draw())),
    list(
      "Zones",
      zones.toSorted((a, b) => rank(a) - rank(b)),
      zoneRow,
    ),
  );
}

const zoneRow = ({ zone, kind, floor, devices }) =>
  row(
    {
      key: zone,
      title: zone,
      badges: devices.length > 0 && badge(`${devices.length} here`, "good"),
      detail: devices.map(called).join(", "),
    },
    state.admin &&
      kind === "drawn" && [button("Redraw", () => redraw(zone, floor)), button("Delete", () => remove(zone))],
  );

async function draw(zone) {
  const picked = await pick(CORNERS, { more: true });
  if (!picked) return;
  const put = (name) =>
    call("PUT", route(name), { body: { floor: picked.floor, polygon: picked.points }, stamp: picked.stamp });
  const submit = ({ name }) => {
    if (allZones().some((one) => one.zone.toLowerCase() === name.toLowerCase()))
      throw new Error("A zone or room has that name.");
    return put(name);
  };
  await (zone ? put(zone) : ask({ title: "Name the zone", body: nameField("Name"), submit }));
}

function redraw(zone, floor) {
  viewFloor(floor);
  return draw(zone);
}

const remove = (zone) =>
  ask({ title: `Delete the zone ${zone}?`, yes: "Delete", danger: true, submit: () => call("DELETE", route(zone)) });
