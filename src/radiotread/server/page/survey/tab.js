import { state } from "../core/state.js";
import { devicePins } from "../watch/devices.js";
import { markingCard } from "./marking.js";
import { markPins, marksCard } from "./marks.js";
import { roomsCard } from "./rooms.js";
import { uploadsCard } from "./uploads.js";
import { wantedCard, wantedPins } from "./wanted.js";

export const survey = {
  title: "Survey",
  icon: "M12 21s7-6.2 7-11.5a7 7 0 0 0-14 0C5 14.8 12 21 12 21zM9.5 9.5a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
  sources: () => ({
    marks: { route: "/marks", every_s: 2 },
    rooms: { route: "/rooms" },
    uploads: { route: "/uploads" },
  }),
  panel: () => [markingCard(), marksCard(), wantedCard(), roomsCard(), uploadsCard()],
  drawing: () => ({ pins: [...devicePins(({ device }) => device === state.device), ...markPins(), ...wantedPins()] }),
};
