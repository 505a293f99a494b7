// Giving a plan its size, by typing or by measuring.

import { call } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { say } from "../core/messages.js";
import { checkbox, fields, note, numberField, warning } from "../core/widgets.js";
import { count, metres } from "../core/words.js";
import { pixelsApart } from "../plan/map.js";
import { pick } from "../plan/picking.js";

export const LENGTH = { min: 0.1, max: 20_000 };
const USUAL_WIDTH = { min: 3, max: 1000 };
const LEAST_APART_PX = 40; // a finger is good to a few pixels, so nearer taps are a tenth out
const ENDS = ["Tap one end of something whose length you know. The longer, the better.", "Tap its other end."];

export const planRoute = (level) => `/floors/${level}/plan`;

export function sizeOf({ plan_corners }) {
  const [[x_m, y_m], [east, north]] = plan_corners;
  return { x_m, y_m, width_m: east - x_m, height_m: north - y_m };
}

export async function resize(floor) {
  const size = sizeOf(floor);
  const sizeField = (text, name, props) => numberField(text, { name, value: Number(size[name].toFixed(3)), ...props });
  const changes = await ask({
    title: `The size of floor ${floor.floor}'s plan`,
    body: [
      sizeField("Width (m)", "width_m", LENGTH),
      fields(sizeField("Left edge, x (m)", "x_m"), sizeField("Bottom edge, y (m)", "y_m")),
      note("Move the edges only to match a survey with another origin, or to line floors up."),
    ],
    yes: "Apply",
  });
  if (changes) await place(floor, changes);
}

/** Resolves with whether the plan was scaled. */
export async function measure(floor) {
  const picked = await pick(ENDS);
  if (!picked) return false;
  if (picked.floor !== floor.floor) throw new Error(`Those taps were not on floor ${floor.floor}.`);
  const [start, end] = picked.points;
  const apart_m = Math.hypot(end[0] - start[0], end[1] - start[1]);
  if (!apart_m) throw new Error("Both taps were on one spot. Tap the two ends of a length.");
  const doubt =
    pixelsApart(start, end) < LEAST_APART_PX &&
    "The two taps were very close together, so this may be far out. Zoom in, or measure something longer.";
  const body = numberField("Length (m)", { ...LENGTH, name: "length_m" });
  const answer = await ask({ title: "How far apart are they?", body, yes: "Apply" });
  return Boolean(answer) && place(floor, { width_m: (sizeOf(floor).width_m * answer.length_m) / apart_m }, doubt);
}

/** It asks first if the size is in doubt, or if anything was placed on the plan. */
async function place(floor, changes, doubt) {
  const before = sizeOf(floor);
  const { width_m } = changes;
  const size = { ...before, ...changes, height_m: (before.height_m * width_m) / before.width_m };
  const within = ({ min, max }, length) => length >= min && length <= max;
  const caution = doubt || (!within(USUAL_WIDTH, width_m) && "Few floors are that size.");
  const placed = await placedOn(floor.floor);
  const submit = (ticked) => {
    if (!within(LENGTH, width_m) || !within(LENGTH, size.height_m)) {
      throw new Error(`A plan's sides are from ${metres(LENGTH.min)} to ${metres(LENGTH.max)} long.`);
    }
    const carry = Object.keys(ticked).filter((kind) => ticked[kind]);
    return call("PATCH", planRoute(floor.floor), { query: { ...size, carry }, stamp: floor.plan_stamp });
  };
  if (caution || placed.length) {
    const body = [
      caution && warning(caution),
      placed.map(([name, things]) => checkbox(`Keep ${things} in place on the picture`, { name, checked: true })),
      placed.length > 0 && note("Untick what was given in true metres, and not by tapping. Uploaded scans never move."),
    ];
    if (!(await ask({ title: `Make the plan ${metres(width_m)} wide?`, body, yes: "Apply", submit }))) return false;
  } else await submit({});
  say(`Floor ${floor.floor}'s plan is now ${metres(width_m)} wide.`);
  return true;
}

/** Pairs such as ["marks", "3 marks"]. */
async function placedOn(level) {
  const onIt = ({ floor, x_m, polygon }) => floor === level && (polygon || Number.isFinite(x_m));
  const counted = async (thing) => {
    const name = `${thing}s`;
    const found = (await call("GET", `/${name}`))[name].filter(onIt).length;
    return found ? [[name, count(found, thing)]] : [];
  };
  return (await Promise.all(["mark", "receiver", "zone"].map(counted))).flat();
}
