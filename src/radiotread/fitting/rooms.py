"""A map from room names alone."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from radiotread.core.arrays import Floats, Ints, at_most, codes, members
from radiotread.core.calibration import Calibration
from radiotread.core.errors import RadiotreadError
from radiotread.core.gait import Gait
from radiotread.core.places import Places
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.fitting.groups import walks
from radiotread.fitting.screening import by_radio, canonical_order, least_known_share, usable, without
from radiotread.models.rooms import Rooms
from radiotread.radio_map import ROOMS_ONLY, Layer, RadioMap, Samples

_LEAST_SCANS = 4  # of a room
_MOST_FINGERPRINTS = 200  # of a room
_BLOCKS = 4
_STRETCH = 9
_SHARPNESSES = (10.0, 20.0, 40.0, 80.0, 160.0)
_WRONG_ODDS = 0.2  # of a label, before its scan is looked at


def fit_rooms(scans: Scans, only: Collection[str] | None, ignore: Collection[str]) -> RadioMap:
    survey = usable(without(scans, scans.room == "", "scans without a room"), only, ignore)
    counts = Counter(survey.room.tolist())
    rare = np.array([counts[name] < _LEAST_SCANS for name in survey.room], bool)
    survey = without(survey, rare, f"scans of a room with fewer than {_LEAST_SCANS}")
    names, room = np.unique(survey.room, return_inverse=True)
    samples, layers = Samples.unjudged(survey), list[Layer]()
    # Wi-Fi comes last, so that its verdict stands where a scan has both radios.
    for bluetooth, rows, part in reversed(list(by_radio(survey, canonical_order(survey)))):
        if (np.bincount(room[rows]) >= _LEAST_SCANS).sum() >= 2:
            model, reliability, least_match = _learnt(part, room[rows], len(names))
            samples.reliability[rows] = samples.weight[rows] = reliability
            least_known = least_known_share(scans, part, bluetooth)
            calibration = Calibration(0.0, 0.0, 0.0, least_match=least_match, least_known_share=least_known)
            layers.insert(0, Layer(bluetooth, part.emitters, model, calibration, {"sharpness": model.sharpness}))
    if not layers:
        raise RadiotreadError(
            f"{sum(counts.values())} usable scans in {len(counts)} rooms were accepted, and a map of rooms needs "
            f"{_LEAST_SCANS} different scans in each of 2 rooms"
        )
    nowhere = Places(np.zeros(2), np.empty(0, np.int64), np.empty(0, np.int32), np.array([""], object))
    rooms = replace(nowhere, names=np.array(["", *names], object))
    notes = ("The survey has room names and no positions, so fixes name a room and give no position.",)
    return RadioMap(ROOMS_ONLY, tuple(layers), samples, Venue(), rooms, nowhere, Gait(), notes)


def _learnt(survey: Scans, room: Ints, room_count: int) -> tuple[Rooms, Floats, float]:
    """The model, each label's reliability, and the least match of a scan that is not foreign."""
    runs, block = members(codes(walks(survey), room)), np.empty(len(survey), np.int64)
    for number, rows in enumerate(runs):
        block[rows] = number * _BLOCKS + np.arange(len(rows)) * _BLOCKS // len(rows)

    # A label left on vouches for itself all along its run, so others judge the run wherever they know the room.
    run, timed = block // _BLOCKS, walks(survey) >= 0
    shared = np.bincount(room)[room] - np.bincount(run)[run] >= _LEAST_SCANS
    block = np.where(timed & shared, run * _BLOCKS, block)

    def model_of(trusted: Ints, sharpness: float) -> tuple[Rooms, Ints]:
        kept = np.concatenate([trusted[at_most(own, _MOST_FINGERPRINTS)] for own in members(room[trusted])])
        return Rooms(survey.readings[kept], room[kept], room_count, len(survey.emitters), sharpness), kept

    def held_out(trusted: Ints, sharpness: float) -> tuple[Floats, Floats]:
        """Successive scans are near copies, so none is judged by its own block of time."""
        model, kept = model_of(trusted, sharpness)
        return model.guess(survey.readings, (block, block[kept]))

    trusted = everyone = np.arange(len(survey))
    for _ in range(2):
        probability = held_out(trusted, _SHARPNESSES[2])[0]
        odds = probability[everyone, room] / probability.max(1)
        reliability = (1 + _WRONG_ODDS) * odds / (odds + _WRONG_ODDS)
        # Labelling left on spoils a whole stretch, even its scans from places that no other room claims.
        for rows in runs:
            if np.isfinite(survey.time_ms[rows[0]]):
                reliability[rows] = np.minimum(reliability[rows], median_filter(reliability[rows], _STRETCH))
        trusted = np.flatnonzero(reliability >= min(0.5, reliability.max()))
    trials = {sharpness: held_out(trusted, sharpness) for sharpness in _SHARPNESSES}
    # Every label is scored, or the sharpest kernel would win on those that it had itself approved.
    best = max(trials, key=lambda sharpness: np.log(trials[sharpness][0][everyone, room] + 0.01).sum())
    return model_of(trusted, best)[0], reliability, 0.6 * float(np.quantile(trials[best][1][trusted], 0.05))
