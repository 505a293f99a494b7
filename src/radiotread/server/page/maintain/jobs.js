// The map in use, and the work that renews it.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { state } from "../core/state.js";
import { badge, button, buttons, card, figures, list, note, row, warning } from "../core/widgets.js";
import { count, joined, sentence } from "../core/words.js";

export const LEAST_PLACES = 3;
const WORK = {
  fit: "Making the map",
  update: "Updating the map",
  rebuild: "Making the map again without what was taken back",
};

const TONES = { published: "good", "held back": "warn", error: "bad" };

const isBusy = (job) => job?.state === "waiting" || job?.state === "running";

/** Why the last job made no new map, if nothing went wrong. */
export function lastRemark() {
  const { job } = state.data.venue;
  return ["unchanged", "needs more data"].includes(job?.outcome) && job.message && sentence(job.message);
}

/** One line on how the map stands. */
export function mapProgress() {
  const { version, job, waiting, held } = state.data.venue;
  if (isBusy(job)) return `${WORK[job.kind]}…`;
  if (!version) return `No map yet. It needs ${LEAST_PLACES} marked places, or 2 rooms.`;
  if (held) return `Map ${version} is in use. A newer one waits for the admin.`;
  return `Map ${version} is in use.${waiting.labelled ? ` It has yet to take in ${count(waiting.labelled, "labelled scan")}.` : ""}`;
}

export function mapCard() {
  const { version, method, job, scan_count, labelled_count, waiting } = state.data.venue;
  const start = (kind) => () => call("POST", `/${kind}`);
  return h(
    "section.card",
    { "aria-label": "The map" },
    h("h2", {}, mapProgress()),
    isBusy(job) && h("progress", { "aria-label": "Working" }),
    job?.outcome === "error" && warning(`The last ${job.kind} did not finish. ${sentence(job.message)}`),
    lastRemark() && note(version && `The last ${job.kind} left the map as it was. `, lastRemark()),
    figures(
      [scan_count, "stored scans"],
      [labelled_count, "labelled"],
      [waiting.labelled + waiting.unlabelled, "waiting"],
    ),
    buttons(
      button("Fit now", start("fit")),
      button("Update now", start("update"), { disabled: !version || method === "rooms" }),
    ),
    note("A fit takes in labelled scans, and an update the others. Both also start by themselves."),
  );
}

export function jobsCard() {
  const jobs = state.data.jobs?.jobs ?? [];
  const rowOf = ({ id, kind, state: stage, outcome, version, message }) =>
    row({
      key: id,
      title: kind[0].toUpperCase() + kind.slice(1),
      badges: badge(outcome ?? stage, TONES[outcome]),
      detail: joined(version && `Map ${version}`, message && sentence(message)),
    });
  return (
    jobs.length > 0 &&
    card({ title: "Recent jobs", status: count(jobs.length, "job") }, list("Recent jobs", jobs, rowOf))
  );
}
