"""Maps of format 1, whose default and room models are built again from the samples that they hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from radiotread.core.calibration import Calibration
from radiotread.core.scans import Scans
from radiotread.core.tasks import working_on
from radiotread.mapping.default import learn
from radiotread.mapping.screening import canonical_order, screening_for
from radiotread.mapping.validation import rooms
from radiotread.radio_map import ROOMS_ONLY, Layer, RadioMap


def rebuilt(parts: dict[str, Any], layers: list[dict[str, Any]]) -> RadioMap:
    """From a map's other parts, and each layer's `bluetooth`, `emitters` and `least_known_share`."""
    samples, in_rooms = parts["samples"], parts["method"] == ROOMS_ONLY
    believed = replace(samples.scans, xy=samples.corrected_xy, floor=samples.corrected_floor)

    def layer(bluetooth: bool, emitters: Any, least_known_share: float) -> Layer:
        survey: Scans = believed.with_emitters(believed.numbered_by(dict.fromkeys(emitters.tolist(), 0)) == 0)
        order = canonical_order(survey)
        survey = survey[rows := order[survey.readings.counts[order] > 0]]
        model: Any
        if in_rooms:
            names = parts["rooms"].names[1:]
            model = rooms.validated(survey, np.searchsorted(names, survey.room), len(names))[0]
            calibration, settings = None, model.cells.weights._asdict()
        else:
            learnt = learn(survey, parts["venue"], 0, samples.weight[rows])
            model, calibration, settings = learnt.model, learnt.calibration, learnt.settings
        calibration = screening_for(calibration or Calibration(0.0, 0.0, 0.0), survey, survey, bluetooth)
        calibration = replace(calibration, least_known_share=least_known_share)
        return Layer(bluetooth, survey.emitters, model, calibration, settings)

    with working_on(None):
        return RadioMap(layers=tuple(layer(**stored) for stored in layers), **parts)
