// The rooms that labels name.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { state } from "../core/state.js";
import { button, card, list, nameField, note, row } from "../core/widgets.js";
import { count } from "../core/words.js";
import { deleteData } from "../maintain/deleting.js";

const all = () => state.data.rooms?.rooms ?? [];

export function roomsCard() {
  const rowOf = (one) =>
    row(
      { key: one.room, title: one.room, detail: count(one.scans, "scan") },
      state.admin && [button("Rename", () => rename(one)), button("Delete", () => remove(one))],
    );
  return card(
    { title: "Rooms", status: count(all().length, "room") },
    !all().length && note("A room is made by naming it when you mark a place."),
    list("Rooms", all(), rowOf),
  );
}

async function rename({ room }) {
  const patch = (name) => call("PATCH", path`/rooms/${room}`, { body: { room: name } });
  const other = await ask({
    title: `Rename ${room}`,
    body: [nameField("Name", { value: room, list: "room-names" }), note("Give another room's name to merge the two.")],
    async submit({ name }) {
      const taken = all().find((one) => one.room !== room && one.room.toLowerCase() === name.toLowerCase());
      if (!taken) await patch(name);
      return taken?.room ?? false;
    },
  });
  if (!other) return;
  const text = "They become one room, and cannot be parted again.";
  await ask({ title: `Merge ${room} into ${other}?`, text, yes: "Merge", danger: true, submit: () => patch(other) });
}

const remove = ({ room }) =>
  deleteData(
    `the room ${room}`,
    path`/rooms/${room}`,
    {},
    "Scans that also have a position stay, and only lose the room's name.",
  );
