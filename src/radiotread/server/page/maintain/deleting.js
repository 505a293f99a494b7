// Deleting scans, always after a preview of what would go.

import { call } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { say } from "../core/messages.js";
import { count, listed } from "../core/words.js";

const MOST_NAMED = 5;

export async function deleteData(what, route, selection = {}, remark = null) {
  const { deleted, devices, versions } = await call("DELETE", route, {
    query: { ...selection, preview: true },
    slow: true,
  });
  const names = devices.filter(Boolean);
  const whose = names.length > MOST_NAMED ? count(names.length, "device") : listed(names);
  const done = await ask({
    title: `Delete ${what}?`,
    text: [
      `${count(deleted, "scan")}${whose && ` of ${whose}`} will be deleted for good.`,
      remark,
      versions.length > 0 &&
        `So will ${versions.length > 1 ? "maps" : "map"} ${listed(versions.map(String))}, which learnt from them. The map in use is made again if it is among these.`,
    ],
    yes: "Delete",
    danger: true,
    submit: () => call("DELETE", route, { query: selection, slow: true }),
  });
  if (done) say(`Deleted ${count(done.deleted, "scan")}.`);
}
