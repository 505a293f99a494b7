// The devices that are sending now.

import { change, state } from "../core/state.js";
import { badge, button, card, field, list, note, row } from "../core/widgets.js";
import { duration, joined, metres, number, percent, place, sentence } from "../core/words.js";
import { isOnView } from "../plan/floors.js";
import { goTo, xyOf } from "../plan/map.js";

const SILENT_S = 10;
const FEW = 8;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
let sought = "";

export const nameOf = ({ name, device }) => name || device;
export const called = (device) =>
  nameOf(state.data.devices?.devices.find((one) => one.device === device) ?? { device });
export const liveDevices = () => state.data.devices?.devices.toSorted((a, b) => byName(nameOf(a), nameOf(b))) ?? [];
export const isSilent = ({ age_s, scan_interval_s }) => age_s > Math.max(SILENT_S, 2 * (scan_interval_s ?? 0));

const isSought = (one) => nameOf(one).toLowerCase().includes(sought.toLowerCase());

export const devicePins = (wanted = isSought) =>
  liveDevices()
    .filter((one) => wanted(one) && place(one.fix) && isOnView(one.fix))
    .map((one) => ({
      key: `device ${one.device}`,
      kind: isSilent(one) || state.trouble ? "device silent" : "device",
      xy: xyOf(one.fix),
      radius_m: one.fix.radius_m,
      label: nameOf(one),
    }));

export function devicesCard() {
  const all = liveDevices();
  const oninput = ({ target }) => {
    sought = target.value;
    change();
  };
  return card(
    { title: "Devices", status: `${number(all.length)} sending`, open: true },
    (all.length > FEW || sought) && field("Find a device", { type: "search", value: sought, oninput }),
    list("Devices", all.filter(isSought), deviceRow),
    all.some(({ fix }) => fix.radius_m) && note("A circle holds its device 95% of the time."),
    !all.length &&
      note("No device is sending. One shows here with its first scan, and goes after 2 minutes of silence."),
  );
}

const deviceRow = (one) =>
  row(
    {
      key: one.device,
      title: nameOf(one),
      badges: isSilent(one) && badge(`${duration(one.age_s)} ago`, "warn"),
      detail: where(one.fix),
    },
    place(one.fix) && button("Show", () => goTo(one.fix)),
  );

function where({ reason, room, room_probability, building, floor, radius_m }) {
  if (reason) return sentence(reason);
  if (room_probability) return `${room}, ${percent(room_probability)} sure`;
  return joined(room, building, `Floor ${floor}`, `within ${metres(radius_m)}`);
}
