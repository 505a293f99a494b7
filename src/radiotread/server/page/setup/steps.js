// What to do next, until the venue has a map.

import { h } from "../core/dom.js";
import { change, state } from "../core/state.js";
import { badge, button, list, note, row } from "../core/widgets.js";
import { floorOnView } from "../plan/floors.js";
import { planButton } from "./plans.js";
import { connectPhone } from "./tokens.js";

export function stepsCard() {
  const { venue, devices } = state.data;
  if (venue.version) return null;
  const steps = [
    {
      title: "1. Add a floor plan",
      detail: "Any picture of the floor. Skip this to tell only rooms apart.",
      done: Boolean(floorOnView()?.plan_corners),
      action: (props) => planButton("Add a plan", props),
    },
    {
      title: "2. Connect a phone",
      detail: "Or a laptop. This step is done when it sends a scan.",
      done: venue.scan_count > 0 || devices?.devices.length > 0,
      action: (props) => button("Connect", connectPhone, props),
    },
    {
      title: "3. Mark where you stand",
      detail: "A few places are enough for a first map, which then makes itself.",
      action: (props) => button("Start", () => change({ tab: "survey" }), props),
    },
  ];
  const next = steps.findLastIndex(({ done }) => done) + 1;
  const rowOf = ({ title, detail, done, action }, index) =>
    row(
      { title, detail: !done && detail },
      done ? badge("Done", "good") : action({ class: index === next && "primary" }),
    );
  return h(
    "section.card",
    {},
    h("h2", {}, "Three steps to a moving dot"),
    list("Steps", steps, rowOf),
    note("With fixed receivers, place them below instead. Recordings can be uploaded under Survey."),
  );
}
