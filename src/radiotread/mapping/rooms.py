"""A map from room names alone."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from radiotread.core.calibration import Calibration
from radiotread.core.errors import RadiotreadError
from radiotread.core.gait import Gait
from radiotread.core.places import Places
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.screening import by_radio, canonical_order, screening_for, usable, without
from radiotread.mapping.validation.rooms import validated
from radiotread.radio_map import ROOMS_ONLY, Layer, RadioMap, Samples

LEAST_SCANS = 4  # of a room


def in_rooms(scans: Scans) -> bool:
    """Whether a survey has room names, and no positions."""
    return bool(not scans.labelled.any() and (scans.room != "").any())


def fit_rooms(scans: Scans, only: Collection[str] | None, ignore: Collection[str]) -> RadioMap:
    survey = usable(without(scans, scans.room == "", "scans without a room"), only, ignore)
    counts = Counter(survey.room.tolist())
    rare = np.array([counts[name] < LEAST_SCANS for name in survey.room], bool)
    survey = without(survey, rare, f"scans of a room with fewer than {LEAST_SCANS}")
    names, room = np.unique(survey.room, return_inverse=True)
    samples, layers = Samples.unjudged(survey), list[Layer]()
    # Wi-Fi comes last, so that its verdict stands where a scan has both radios.
    for bluetooth, rows, part in reversed(list(by_radio(survey, canonical_order(survey)))):
        if (np.bincount(room[rows]) >= LEAST_SCANS).sum() >= 2:
            model, reliability = validated(part, room[rows], len(names))
            samples.reliability[rows] = samples.weight[rows] = reliability
            calibration = screening_for(Calibration(0.0, 0.0, 0.0), scans, part, bluetooth)
            layers.insert(0, Layer(bluetooth, part.emitters, model, calibration, model.cells.weights._asdict()))
    if not layers:
        raise RadiotreadError(
            f"{sum(counts.values())} usable scans in {len(counts)} rooms were accepted, and a map of rooms needs "
            f"{LEAST_SCANS} different scans in each of 2 rooms"
        )
    nowhere = Places(np.zeros(2), np.empty(0, np.int64), np.empty(0, np.int32), np.array([""], object))
    rooms = replace(nowhere, names=np.array(["", *names], object))
    notes = ("The survey has room names and no positions, so fixes name a room and give no position.",)
    lists = None if only is None else tuple(only), tuple(ignore)
    return RadioMap(ROOMS_ONLY, tuple(layers), samples, Venue(), rooms, nowhere, Gait(), notes, *lists)
