// Where one more mark would help the map most.

import { state } from "../core/state.js";
import { button, card, list, note, row } from "../core/widgets.js";
import { count, metres, place } from "../core/words.js";
import { isOnView } from "../plan/floors.js";
import { goTo, xyOf } from "../plan/map.js";

const all = () => state.data.floors.to_mark;

export const wantedPins = () =>
  all()
    .filter(isOnView)
    .map((one) => ({ key: `wanted ${place(one)}`, kind: "wanted", xy: xyOf(one), sign: "?" }));

export function wantedCard() {
  const rowOf = (one) =>
    row(
      { title: place(one), detail: `The map may be ${metres(one.deviation_m)} out there.` },
      button("Show", () => goTo(one)),
    );
  return (
    all().length > 0 &&
    card(
      { title: "Where to mark next", status: count(all().length, "place") },
      note("One more mark would help most at these places, the best first. They show as question marks."),
      list("Places to mark", all(), rowOf),
    )
  );
}
