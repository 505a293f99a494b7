// The cards about the map: its versions, the labels that it doubts, and its emitters.

import { $, address, button, call, element, fill, say } from "./common.js";

const CHANGES = { new: "new", gone: "gone", moved: "moved", power: "power changed" };
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;

export async function showVersions() {
  const { current, versions } = await call("/versions");
  const link = (text, path) => element("a", { href: address(path), target: "_blank" }, text);
  const rows = versions.map(({ version, kind, created_ms, summary }) => [
    version + (version === current ? " (in use)" : ""),
    [
      link("Report", `/versions/${version}/report`),
      link("Download", `/versions/${version}`),
      ...(version === current ? [] : [
        button("Compare", () => compare(version, current)),
        button("Use this", () => call(`/versions/${version}/rollback`, "POST")),
      ]),
    ],
    kind,
    new Date(created_ms).toLocaleString([], { dateStyle: "short", timeStyle: "short" }),
    ...[summary.samples, summary.doubted, summary.emitters].map(count),
    summary.typical_error_m === null ? "-" : `${summary.typical_error_m.toFixed(1)} m`,
  ]);
  fill($("versions"), ["Version", "", "Made by", "When", "Samples", "Doubted", "Emitters", "Held-out median"], rows);
  $("comparison").textContent = "";
  const past = versions.filter(({ version }) => version <= current);
  showDoubts(past[0]?.summary);
  showHealth(past);
}

async function compare(version, current) {
  $("comparison").textContent = "Comparing…";
  const found = await call(`/versions/${version}/compare/${current}`);
  const shift = found.shift_p50_m === null ? "" : `half of the fixes move under ${found.shift_p50_m} m and 95% under ${found.shift_p95_m} m; `;
  $("comparison").textContent =
    `From version ${current} to ${version}, on ${count(found.scans)} samples: ${shift}${percent(found.other_room_or_floor)} ` +
    `change room or floor. ${found.emitters_added.length} emitters are added and ${found.emitters_removed.length} removed.`;
}

function showDoubts(summary) {
  const facts = summary && [`${count(summary.doubted)} of ${count(summary.samples)} labels are doubted.`, ...summary.notes];
  $("doubted").textContent = facts?.join(" ") ?? "There is no map yet.";
  const rows = (kind, field, groups = []) =>
    groups.map(({ name, samples, doubted }) => {
      const remove = async () => {
        if (!confirm(`Delete all data of the ${kind} ${name}, and every map version made with it?`)) return;
        say(`Deleted ${(await call(`/scans?${new URLSearchParams({ [field]: name })}`, "DELETE")).deleted} scans.`);
      };
      return [`${kind}: ${name}`, count(samples), percent(doubted), button("Delete", remove)];
    });
  const doubtful = [...rows("device", "device", summary?.doubtful_devices), ...rows("walk", "walk_id", summary?.doubtful_walks)];
  fill($("doubtful"), ["Mostly doubted", "Samples", "Doubted", ""], doubtful);
}

function showHealth(past) {
  const rows = past.flatMap(({ version, summary }) =>
    summary.emitter_changes.map(({ emitter, change, power_db }) => [
      emitter,
      CHANGES[change] + (power_db === null ? "" : ` by ${power_db.toFixed(0)} dB`),
      version,
    ]),
  );
  const found = rows.length ? "Updates found these changes." : "No update has found a change.";
  $("health").textContent = past.length ? `${count(past[0].summary.emitters)} emitters are on the map. ${found}` : "There is no map yet.";
  fill($("emitters"), ["Emitter", "Change", "Version"], rows);
}
