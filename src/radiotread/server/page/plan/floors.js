// Which floors there are, and which is on view.

import { change, state } from "../core/state.js";

const BARE = { plan_corners: null, plan_stamp: null, surveyed_corners: null, walkable: [], rooms: {} };

/** Those that have a plan, samples or anything placed on them, lowest first. */
export function levels() {
  const { floors, receivers, marks } = state.data;
  const placed = [...(receivers?.receivers ?? []), ...(marks?.marks ?? [])].filter(({ x_m }) => Number.isFinite(x_m));
  return [...new Set([...(floors?.floors ?? []), ...placed].map(({ floor }) => floor))].sort((a, b) => a - b);
}

export const floorAt = (level) => state.data.floors?.floors.find(({ floor }) => floor === level);

/** Undefined in a venue with no floors. */
export function floorOnView() {
  const all = levels();
  const level = [Number(state.floor), 0, all[0]].find((one) => all.includes(one));
  return level === undefined ? undefined : (floorAt(level) ?? { ...BARE, floor: level });
}

export const viewFloor = (level) => change({ floor: String(level) });
export const isOnView = ({ floor }) => floor === floorOnView()?.floor;
