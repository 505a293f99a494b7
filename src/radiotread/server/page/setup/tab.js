import { plansCard } from "./plans.js";
import { receiverPins, receiversCard } from "./receivers.js";
import { stepsCard } from "./steps.js";
import { tagsCard } from "./tags.js";
import { tokensCard } from "./tokens.js";
import { venuesCard } from "./venues.js";

export const setup = {
  title: "Set up",
  icon: "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  smallStage: true,
  sources: () => ({
    tokens: { route: "/tokens" },
    receivers: { route: "/receivers" },
    tags: { route: "/tags" },
  }),
  panel: () => [stepsCard(), plansCard(), tokensCard(), receiversCard(), tagsCard(), venuesCard()],
  drawing: () => ({ pins: receiverPins() }),
};
