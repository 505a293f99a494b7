// The marked places that the server holds, and mending them.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { byId } from "../core/dom.js";
import { change, state } from "../core/state.js";
import { badge, button, card, list, nameField, note, row } from "../core/widgets.js";
import { count, joined, moment, number, place } from "../core/words.js";
import { isOnView } from "../plan/floors.js";
import { goTo, xyOf } from "../plan/map.js";
import { pickPlace } from "../plan/picking.js";

let selected = null;

const all = () => state.data.marks?.marks ?? [];
const isEmpty = ({ scans, seconds_left }) => !scans && !seconds_left;
const route = ({ id }) => path`/marks/${id}`;
const titleOf = (mark) => mark.room || place(mark);

export const markPins = () =>
  all()
    .filter((mark) => place(mark) && isOnView(mark))
    .map((mark) => ({
      key: `mark ${mark.id}`,
      kind: `mark ${mark.scans ? "" : "no-scans"} ${mark.id === selected ? "selected" : ""}`,
      xy: xyOf(mark),
      sign: number(mark.scans),
      label: mark.room,
      title: `Mark with ${count(mark.scans, "scan")}`,
      onclick: () => select(mark.id === selected ? null : mark.id),
    }));

function select(id) {
  selected = id;
  change();
  queueMicrotask(() => {
    byId("marks").open = true;
    byId("marks").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  });
}

export function marksCard() {
  const marks = all().toSorted((a, b) => (b.id === selected) - (a.id === selected) || b.created_ms - a.created_ms);
  const empty = marks.filter(isEmpty).length;
  return card(
    { title: "Marks", status: joined(count(marks.length, "mark"), empty && `${empty} with no scans`), open: true },
    !marks.length && note("Stand somewhere, and press “I am here”. Then go a few metres on, and do it again."),
    list("Marks", marks, markRow, 3),
  );
}

const markRow = (mark) =>
  row(
    {
      key: mark.id,
      title: titleOf(mark),
      badges: isEmpty(mark) ? badge("No scans", "bad") : badge(count(mark.scans, "scan")),
      detail: joined(mark.room && place(mark), mark.device, moment(mark.created_ms)),
      selected: mark.id === selected,
    },
    place(mark) && [button("Show", () => show(mark)), button("Move", () => move(mark))],
    button("Name", () => rename(mark)),
    button("Remove", () => remove(mark)),
  );

function show(mark) {
  goTo(mark);
  select(mark.id);
}

async function move(mark) {
  select(mark.id);
  const picked = await pickPlace("Tap where the device really was. Its scans move with the mark.");
  if (picked) await call("PATCH", route(mark), { body: picked.place, stamp: picked.stamp });
  select(null);
}

const rename = (mark) =>
  ask({
    title: "Which room is this mark in?",
    body: nameField("Room", { name: "room", value: mark.room, required: !place(mark), list: "room-names" }),
    submit: (body) => call("PATCH", route(mark), { body }),
  });

const remove = (mark) =>
  ask({
    title: "Remove this mark?",
    text: `${titleOf(mark)}. ${mark.scans ? `The label is taken off ${count(mark.scans, "scan")}.` : "It has no scans."}`,
    yes: "Remove",
    danger: true,
    submit: () => call("DELETE", route(mark)),
  });
