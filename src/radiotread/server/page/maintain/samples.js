// Where the map's samples are, and whose labels it doubts.

import { change, state } from "../core/state.js";
import { badge, button, card, checkbox, list, note, row } from "../core/widgets.js";
import { count, joined, number, percent } from "../core/words.js";
import { floorOnView } from "../plan/floors.js";
import { REACH_M } from "../plan/ground.js";
import { deleteData } from "./deleting.js";
import { inUse } from "./versions.js";

let shown = true;

export function samplesSource() {
  const floor = floorOnView();
  return (
    shown && floor?.surveyed_corners && { route: `/floors/${floor.floor}/samples`, when: state.data.venue.version }
  );
}

export const shownSamples = () => samplesSource() && state.data.samples?.samples;

export function samplesCard() {
  if (!inUse()) return null;
  const { samples, doubted, notes, doubtful_devices: devices, doubtful_walks } = inUse().summary;
  // A doubtful device's walks go with it, so that another device's walk does not stand among them.
  const walks = doubtful_walks.filter((walk) => !devices.some(({ name }) => name === walk.device));
  const onchange = ({ target }) => {
    shown = target.checked;
    change();
  };
  const deviceRow = (one) => {
    const own = doubtful_walks.filter(({ device }) => device === one.name).length;
    return groupRow("Device", one, own && count(own, "doubtful walk"), { device: one.name });
  };
  const walkRow = (one) =>
    groupRow("Walk", one, one.device && `from ${one.device}`, { walk_id: one.name, device: one.device });
  return card(
    { title: "Samples", status: `${number(doubted)} of ${number(samples)} doubted` },
    floorOnView() && [
      checkbox("Show them on the plan", { checked: shown, onchange }),
      note(
        `Green is within ${REACH_M} m of a reliable sample. Red labels are doubted, and the map has mended them or set them aside.`,
      ),
    ],
    notes.map((text) => note(text)),
    list("Doubtful devices", devices, deviceRow),
    list("Doubtful walks", walks, walkRow),
  );
}

const groupRow = (kind, { name, samples, doubted }, whose, selection) =>
  row(
    {
      key: JSON.stringify(selection),
      title: `${kind} ${name}`,
      badges: badge(`${percent(doubted)} doubted`, doubted > 0.5 ? "bad" : "warn"),
      detail: [
        joined(whose, count(samples, "sample")),
        doubted <= 0.5 && "Most of its labels are sound, and would go too.",
      ],
    },
    button("Delete", () => deleteData(`the ${kind.toLowerCase()} ${name}`, "/scans", selection)),
  );
