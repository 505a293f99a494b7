// The venue's maps: those held back, the one in use, and earlier ones.

import { address, call } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { state } from "../core/state.js";
import { badge, button, buttons, card, fileButton, link, list, note, row, warning } from "../core/widgets.js";
import { count, joined, metres, moment, number, percent, sentence } from "../core/words.js";

const TONES = { "in use": "good", "held back": "warn", "rolled back": "bad" };
const MADE = { fit: "Fitted", update: "Updated", rebuild: "Rebuilt", import: "Imported" };

const all = () => state.data.versions?.versions ?? [];
const isHeld = (one) => one.state === "held back";
export const inUse = () => all().find(({ version }) => version === state.data.versions.current);

export const heldCards = () =>
  all()
    .filter(isHeld)
    .map((one) =>
      h(
        "section.card",
        { key: one.version, "aria-label": `Held-back map ${one.version}` },
        h("h2", {}, `Map ${one.version} was held back`),
        warning(sentence(one.reason)),
        note(validation(one)),
        buttons(actions(one)),
      ),
    );

export const versionsCard = () =>
  card(
    { title: "Map versions", status: count(all().length, "version") },
    list("Map versions", all(), versionRow, 4),
    buttons(fileButton("Import a map", importMap)),
  );

const versionRow = (one) =>
  row(
    {
      key: one.version,
      title: `Map ${one.version}`,
      badges: one.state !== "earlier" && badge(one.state, TONES[one.state]),
      detail: [
        `${MADE[one.kind]} ${moment(one.created_ms)}${one.parent ? `, after map ${one.parent}` : ""}`,
        joined(count(one.summary.samples, "sample"), count(one.summary.emitters, "emitter")),
        validation(one),
      ],
    },
    actions(one),
  );

/** Only two errors on the same scans can be compared, so no version shows one of its own. */
function validation({ summary }) {
  const { before_m, after_m, scans } = summary.validation ?? {};
  if (!Number.isFinite(before_m) || !Number.isFinite(after_m)) return null;
  return `Error of ${metres(after_m)}, against ${metres(before_m)} for the map before, on the same ${count(scans, "scan")}.`;
}

function actions(one) {
  const { version } = one;
  if (one.state === "being replaced") return []; // it holds deleted data
  return [
    link("Report", address(`/versions/${version}/report`)),
    one !== inUse() && [
      inUse()?.state === "in use" && button("Compare", () => compare(version, inUse().version)),
      button(isHeld(one) ? "Use anyway" : "Use this", () => use(one)),
      button("Discard", () => discard(one)),
    ],
    link("Download", address(`/versions/${version}`), { download: "" }),
  ];
}

const use = (one) =>
  ask({
    title: `Use map ${one.version}?`,
    text: isHeld(one)
      ? ["It was held back.", sentence(one.reason)]
      : "Data that only later maps have learnt is set aside, until you restore it under Stored data.",
    yes: "Use it",
    danger: isHeld(one),
    submit: () => call("POST", `/versions/${one.version}/${isHeld(one) ? "accept" : "rollback"}`, { slow: true }),
  });

const discard = ({ version }) =>
  ask({
    title: `Discard map ${version}?`,
    text: "The map in use stays, and no scans are deleted.",
    yes: "Discard",
    danger: true,
    submit: () => call("DELETE", `/versions/${version}`),
  });

const importMap = ([file]) =>
  ask({
    title: `Import ${file.name}?`,
    text: "A map made by radiotread fit takes the place of the one in use.",
    yes: "Import",
    submit: () => call("POST", "/versions", { body: file }),
  });

async function compare(version, current) {
  const found = await call("GET", `/versions/${version}/compare/${current}`, { slow: true });
  const { shift_p50_m, shift_p95_m, other_floor, other_room, fixes_lost, fixes_gained } = found;
  const text = [
    `If map ${version} took the place of map ${current}, on ${count(found.scans, "sample")} of theirs:`,
    shift_p50_m !== null &&
      `Half of the fixes would move under ${metres(shift_p50_m)}, and 95% under ${metres(shift_p95_m)}.`,
    other_floor !== null && `The floor would change for ${percent(other_floor)}.`,
    other_room !== null && `The room would change for ${percent(other_room)}.`,
    (fixes_lost || fixes_gained) && `${number(fixes_lost)} would lose their fix, and ${number(fixes_gained)} gain one.`,
    `${count(found.emitters_added.length, "emitter")} would be added, and ${number(found.emitters_removed.length)} removed.`,
  ];
  const body = note("This does not tell which of the two is right.");
  await ask({ title: `Map ${version} against map ${current}`, text, body, yes: "Close", no: null });
}
