import { state } from "../core/state.js";
import { receiverPins } from "../setup/receivers.js";
import { devicePins, devicesCard } from "./devices.js";
import { historyCard, historySources, trackShapes } from "./history.js";
import { zonePins, zoneShapes, zonesCard } from "./zones.js";

export const watch = {
  title: "Watch",
  icon: "M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12zM9 12a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
  sources: () => ({
    zones: { route: "/zones" },
    receivers: state.admin && { route: "/receivers" },
    ...historySources(),
  }),
  panel: () => [devicesCard(), zonesCard(), historyCard()],
  drawing: () => ({
    pins: [...devicePins(), ...zonePins(), ...receiverPins()],
    shapes: [...zoneShapes(), ...trackShapes()],
  }),
};
