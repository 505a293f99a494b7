"""From a labelled survey to a map: one path for every method."""

import logging
from collections.abc import Callable, Collection
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from radiotread.core.arrays import Bools
from radiotread.core.errors import RadiotreadError
from radiotread.core.model import Estimates, Learnt
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.core.walk import Data, gathered
from radiotread.fitting import default, surfacing, wknn
from radiotread.fitting.calibrating import calibrated
from radiotread.fitting.groups import folds, groups, walks
from radiotread.fitting.naming import places
from radiotread.fitting.rooms import fit_rooms
from radiotread.fitting.screening import canonical_order, enough, known_share, screened
from radiotread.fitting.walking import learnt_gait
from radiotread.radio_map import Layer, RadioMap, Samples

Method = Callable[[Scans, Venue, int], Learnt]
METHODS: dict[str, Method] = {"default": default.learn, **surfacing.METHODS, "wknn": wknn.learn}

log = logging.getLogger(__name__)


def fit(
    scans: Data,
    venue: Venue | None = None,
    method: str = "default",
    *,
    only: Collection[str] | None = None,
    ignore: Collection[str] = (),
    seed: int = 0,
) -> RadioMap:
    """Fit a map on labelled scans, or on walks with waypoints, which also teach it a gait.

    If no scan has a position, the default method maps their room names.
    `only` and `ignore` are allow and deny lists of emitters.
    """
    if method not in METHODS:
        raise RadiotreadError(f"there is no method {method!r}: choose from {', '.join(METHODS)}")
    scans, recordings = gathered(scans)
    if method == "default" and not scans.labelled.any() and (scans.room != "").any():
        return fit_rooms(scans, only, ignore)
    survey, notes = screened(scans, only, ignore)
    venue = venue.in_frame(survey.frame) if venue else Venue(frame=survey.frame)
    size = len(survey)
    samples = Samples(
        survey, np.zeros(size), survey.xy.copy(), survey.floor.copy(), np.zeros(size), np.ones(size, bool)
    )
    order = canonical_order(survey)
    layers: list[Layer] = []
    judged, learn = np.zeros(size, bool), METHODS[method]
    for bluetooth in (False, True):
        part = survey.with_emitters(survey.bluetooth == bluetooth)
        rows = order[part.readings.counts[order] > 0]
        if enough(part := part[rows]):
            if layers and method == "default":
                learn = partial(default.learn, vouched=_vouched(samples, judged)[rows])
            # The matrices are small, and BLAS threads would only wait for each other.
            with threadpool_limits(1):
                learnt = learn(part, venue, seed)
                held_out = learnt.held_out or _held_out(learn, part, venue, seed)
            calibration = calibrated(held_out, learnt.xy, learnt.floor, known_share(scans, part, bluetooth))
            layers.append(Layer(bluetooth, part.emitters, learnt.model, calibration, learnt.settings))
            # Wi-Fi's verdict stands where a scan has both radios.
            own = ~judged[rows]
            judged[rows], rows = True, rows[own]
            samples.reliability[rows] = learnt.reliability[own]
            samples.weight[rows] = (learnt.reliability if learnt.weight is None else learnt.weight)[own]
            samples.corrected_xy[rows], samples.corrected_floor[rows] = learnt.xy[own], learnt.floor[own]
        elif len(part):
            notes.append(f"The {len(part)} {'Bluetooth' if bluetooth else 'Wi-Fi'} scans are too few to map.")
    if not layers:
        raise RadiotreadError(" ".join(notes))
    sound = order[samples.reliability[order] >= min(0.5, samples.reliability.max())]
    xy, floor = samples.corrected_xy[sound], samples.corrected_floor[sound]
    rooms, buildings = places(xy, floor, survey.room[sound], venue), places(xy, floor, survey.building[sound], Venue())
    gait, lists = learnt_gait(recordings), (None if only is None else tuple(only), tuple(ignore))
    return RadioMap(method, tuple(layers), samples, venue, rooms, buildings, gait, tuple(notes), *lists)


def _vouched(samples: Samples, judged: Bools) -> Bools:
    """The walks whose Wi-Fi labels all stood. Bluetooth is the poorer witness, and may not overrule that."""
    walk = walks(samples.scans) + 1
    stood = (samples.reliability > 0.5) & (samples.corrected_xy == samples.scans.xy).all(1)
    vouched: Bools = (walk > 0) & ((np.bincount(walk, judged) > 1) & (np.bincount(walk, judged & ~stood) == 0))[walk]
    return vouched


def _held_out(learn: Method, survey: Scans, venue: Venue, seed: int) -> Estimates:
    """A quarter of the groups, located on a map of the rest."""
    log.info("Calibrating")
    held = folds(groups(survey), 4, seed) == 0
    estimates = Estimates.blank(len(survey))
    if enough(survey[~held]):
        estimates.fill(held, learn(survey[~held], venue, seed).model.estimate(survey.readings[held]))
    return estimates
