// What updates have found of the emitters on the map in use.

import { address } from "../core/api.js";
import { change, state } from "../core/state.js";
import { badge, button, buttons, card, field, link, list, note, row } from "../core/widgets.js";
import { count, joined, number, percent, place } from "../core/words.js";
import { isOnView } from "../plan/floors.js";
import { goTo, xyOf } from "../plan/map.js";
import { inUse } from "./versions.js";

const CHANGES = { gone: ["Gone", "bad"], moved: ["Moved", "warn"], power: ["New power", "warn"], new: ["New", "good"] };
const filter = { open: false, kind: null, text: "" };

const all = () => state.data.emitters?.emitters ?? [];
const shown = () =>
  all()
    .filter(
      (one) => (!filter.kind || one.change === filter.kind) && one.emitter.includes(filter.text.trim().toLowerCase()),
    )
    .sort((a, b) => (b.confidence ?? 0) - (a.confidence ?? 0));

function narrow(values) {
  Object.assign(filter, values);
  change();
}

export const emitterPins = () =>
  (filter.open ? shown() : [])
    .filter((one) => place(one) && isOnView(one))
    .map((one) => ({
      key: `emitter ${one.emitter}`,
      kind: `emitter ${one.change}`,
      xy: xyOf(one),
      label: one.emitter,
      title: `${one.emitter}: ${CHANGES[one.change][0]}`,
      onclick: () => narrow({ text: filter.text ? "" : one.emitter }),
    }));

export function emittersCard() {
  if (!inUse()) return null;
  const total = ([kind, [name]]) => {
    const pressed = filter.kind === kind;
    const found = all().filter((one) => one.change === kind).length;
    const props = { "aria-pressed": String(pressed), disabled: !found && !pressed };
    return button(`${name}: ${number(found)}`, () => narrow({ kind: pressed ? null : kind }), props);
  };
  const finding = all().length ? "Updates found these changes, the surest first." : "No update has found a change.";
  return card(
    {
      title: "Emitter health",
      status: count(all().length, "change"),
      open: filter.open,
      ontoggle: ({ target }) => narrow({ open: target.open }),
    },
    note(`The map has ${count(inUse().summary.emitters, "emitter")}. ${finding}`),
    all().length > 0 && [
      buttons(Object.entries(CHANGES).map(total)),
      field("Find an emitter", {
        type: "search",
        value: filter.text,
        oninput: ({ target }) => narrow({ text: target.value }),
      }),
    ],
    list("Emitter changes", shown(), emitterRow),
  );
}

function emitterRow(one) {
  const { emitter, power_db, confidence, version } = one;
  const [name, tone] = CHANGES[one.change];
  const power = Number.isFinite(power_db) && `${power_db > 0 ? "+" : "−"}${Math.abs(power_db).toFixed(0)} dB`;
  return row(
    {
      key: emitter,
      title: emitter,
      badges: badge(joined(name, power), tone),
      detail: joined(
        Number.isFinite(confidence) && `${percent(confidence)} sure`,
        place(one),
        `found by map ${version}`,
      ),
    },
    place(one) && button("Show", () => goTo(one)),
    one.change !== "gone" && link("Signal", address(`/versions/${inUse().version}/report`, { emitter })),
  );
}
