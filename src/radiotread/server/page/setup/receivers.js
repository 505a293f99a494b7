// Fixed receivers, and their places.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { state } from "../core/state.js";
import {
  badge,
  button,
  buttons,
  card,
  fields,
  floorField,
  list,
  nameField,
  note,
  numberField,
  row,
  warning,
} from "../core/widgets.js";
import { count, duration, joined, place } from "../core/words.js";
import { floorOnView, isOnView } from "../plan/floors.js";
import { xyOf } from "../plan/map.js";
import { pickPlace } from "../plan/picking.js";

const all = () => state.data.receivers?.receivers ?? [];
const route = (receiver) => path`/receivers/${receiver}`;

export const receiverPins = () =>
  all()
    .filter(isOnView)
    .map((one) => ({
      key: `receiver ${one.receiver}`,
      kind: one.online === false ? "receiver offline" : "receiver",
      xy: xyOf(one),
      label: one.receiver,
    }));

export function receiversCard() {
  const { mqtt } = state.data.receivers ?? {};
  const unplaced = all().filter((one) => !place(one)).length;
  const offline = all().filter(({ online }) => online === false).length;
  const status = joined(
    count(all().length, "receiver"),
    unplaced && `${unplaced} to place`,
    offline && `${offline} offline`,
  );
  return card(
    { title: "Receivers", status },
    note("Fixed receivers, such as ESP32 nodes, are listed once they report. Their places alone give a map."),
    mqtt && !mqtt.connected && warning("The MQTT broker is not connected", mqtt.problem ? `: ${mqtt.problem}` : "."),
    list("Receivers", all(), receiverRow),
    buttons(button("Add a receiver", () => edit({}))),
  );
}

function receiverRow(one) {
  const { receiver, online, age_s } = one;
  return row(
    {
      key: receiver,
      title: receiver,
      badges: online !== null && (online ? badge("Online", "good") : badge("Offline", "bad")),
      detail: joined(place(one) || "Not placed", age_s !== null && `heard ${duration(age_s)} ago`),
    },
    floorOnView() && button(place(one) ? "Move" : "Place", () => tapPlace(receiver)),
    button("Edit", () => edit(one)),
    place(one) && button("Remove", () => remove(receiver)),
  );
}

async function tapPlace(receiver) {
  const picked = await pickPlace(`Tap where ${receiver} is.`);
  if (picked) await call("PUT", route(receiver), { body: picked.place, stamp: picked.stamp });
}

async function edit({ receiver, x_m, y_m, floor }) {
  const tappable = !receiver && Boolean(floorOnView());
  const toTap = await ask({
    title: receiver ? `Where is ${receiver}?` : "Add a receiver",
    body: [
      !receiver && nameField("The name that it reports"),
      fields(
        numberField("x (m)", { name: "x_m", value: x_m, required: !tappable }),
        numberField("y (m)", { name: "y_m", value: y_m, required: !tappable }),
        floorField(floor ?? floorOnView()?.floor ?? 0),
      ),
      note("x is east and y north. ", tappable && "Leave both empty to tap its place on the plan."),
    ],
    async submit({ name = receiver, ...body }) {
      if (body.x_m === null && body.y_m === null) return name;
      if (body.x_m === null || body.y_m === null) throw new Error("Give both x and y, or neither.");
      await call("PUT", route(name), { body });
      return false;
    },
  });
  if (toTap) await tapPlace(toTap);
}

const remove = (receiver) =>
  ask({
    title: `Remove the place of ${receiver}?`,
    yes: "Remove",
    danger: true,
    submit: () => call("DELETE", route(receiver)),
  });
