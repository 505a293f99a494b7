// The stored scans: what waits or was rejected, and exporting or deleting a part.

import { address, call } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { say } from "../core/messages.js";
import { state } from "../core/state.js";
import { badge, button, buttons, card, field, fields, link, list, note, row } from "../core/widgets.js";
import { count, joined, moment, number, sentence } from "../core/words.js";
import { deleteData } from "./deleting.js";

export function dataCard() {
  const { scan_count, rejected, keep_days } = state.data.venue;
  const parts = (state.data.stored?.data ?? []).toSorted((a, b) => (b.state === "rejected") - (a.state === "rejected"));
  return card(
    { title: "Stored data", status: joined(count(scan_count, "scan"), rejected && `${number(rejected)} rejected`) },
    note(`Labelled scans are kept. Others are deleted after ${count(keep_days, "day")}.`),
    buttons(
      link("Export all", address("/scans"), { download: "scans.jsonl" }),
      link("Export motion", address("/scans", { of: "motion" }), { download: "motion.jsonl" }),
      link("Export waypoints", address("/scans", { of: "waypoints" }), { download: "waypoints.jsonl" }),
      button("Export a part", exportPart),
      button("Delete a part", deletePart),
    ),
    list("Stored data", parts, partRow),
  );
}

function partRow(part) {
  const { device, contributor, who, labelled, reason, scans, first_ms, last_ms } = part;
  const selection = { device, contributor, state: part.state, from_ms: first_ms, to_ms: last_ms };
  const rejected = part.state === "rejected";
  const restore = async () => {
    const { restored } = await call("POST", "/data/restore", { query: selection });
    say(`${count(restored, "scan")} will be tried again.`);
  };
  return row(
    {
      key: JSON.stringify([device, contributor, part.state, labelled, reason]),
      title: device || "No device name",
      badges: badge(part.state, rejected && "warn"),
      detail: [
        joined(count(scans, labelled ? "labelled scan" : "scan"), who, moment(last_ms)),
        reason && sentence(reason),
      ],
    },
    rejected && [
      button("Restore", restore),
      button("Delete", () => deleteData("this rejected data", "/scans", selection)),
    ],
  );
}

const choosePart = (title, yes) =>
  ask({
    title,
    text: "The scans that match every field that you fill in.",
    body: [
      fields(field("Device", { name: "device" }), field("Room", { name: "room" })),
      field("Walk", { name: "walk_id" }),
      field("From", { name: "from", type: "datetime-local" }),
      field("Until", { name: "to", type: "datetime-local" }),
    ],
    yes,
    submit({ from, to, ...names }) {
      const selection = { ...names, from_ms: from && Date.parse(from), to_ms: to && Date.parse(to) };
      if (Object.values(selection).every((value) => value === null)) throw new Error("Fill in at least one field.");
      return selection;
    },
  });

async function exportPart() {
  const selection = await choosePart("Export a part", "Export");
  if (!selection) return;
  Object.assign(document.createElement("a"), { href: address("/scans", selection), download: "scans.jsonl" }).click();
}

async function deletePart() {
  const selection = await choosePart("Delete a part", "Preview");
  if (selection) await deleteData("these scans", "/scans", selection);
}
