import { state } from "../core/state.js";
import { dataCard } from "./data.js";
import { emitterPins, emittersCard } from "./emitters.js";
import { jobsCard, mapCard } from "./jobs.js";
import { samplesCard, samplesSource, shownSamples } from "./samples.js";
import { heldCards, versionsCard } from "./versions.js";

export const maintain = {
  title: "Maintain",
  icon: "M3 12h4l2.5-6 5 12 2.5-6h4",
  smallStage: true,
  waiting: () => state.data.venue.held,
  sources() {
    const { version, held, job, rejected } = state.data.venue;
    return {
      versions: { route: "/versions", when: [version, held, job], every_s: 10 },
      emitters: version && { route: "/emitters", when: version },
      stored: { route: "/data", when: [version, job, rejected], every_s: 10 },
      jobs: { route: "/jobs", when: job },
      samples: samplesSource(),
    };
  },
  panel: () => [heldCards(), mapCard(), versionsCard(), samplesCard(), emittersCard(), dataCard(), jobsCard()],
  drawing: () => ({ pins: emitterPins(), samples: shownSamples() }),
};
