"""From a survey to a map: one path for every method."""

import logging
from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.core.methods import METHODS as METHODS
from radiotread.core.methods import Learn, Method
from radiotread.core.model import Estimates
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.tasks import working_on
from radiotread.core.venue import Venue
from radiotread.core.walk import Data, gathered
from radiotread.mapping import default
from radiotread.mapping.anchors import Anchors
from radiotread.mapping.gait import learnt_gait
from radiotread.mapping.graph.nodes import Recordings
from radiotread.mapping.leeway import leeway
from radiotread.mapping.naming import places
from radiotread.mapping.placing import surveyed
from radiotread.mapping.rooms import fit_rooms, in_rooms
from radiotread.mapping.screening import by_radio, canonical_order, enough, remarks, screened, screening_for
from radiotread.mapping.validation.calibrating import calibrated
from radiotread.mapping.validation.splits import folds, groups
from radiotread.motion.strides import strides_of
from radiotread.radio_map import Layer, RadioMap, Samples

log = logging.getLogger(__name__)


def fit(
    scans: Data,
    venue: Venue | None = None,
    method: str | Learn | Method = "default",
    *,
    only: Collection[str] | None = None,
    ignore: Collection[str] = (),
    seed: int = 0,
    executor: Executor | None = None,
    **parameters: Any,
) -> RadioMap:
    """Fit a map on labelled scans, or on walks with waypoints, which also teach it a gait.

    The default method also places unlabelled walks by their steps, and scans by the venue's anchors. If there are only
    room names, it maps those. `only` and `ignore` are allow and deny lists of
    emitters. The work goes to the `executor`, or else to a thread for each core, and the map is the same either way.
    `method` is a name or a function, and any `parameters` are its own.
    """
    learn = method = Method.of(method, **parameters)
    scans, recordings = gathered(Scans.of(Readings.from_dense(np.empty((0, 0))), []) if scans == [] else scans)
    venue = (venue or Venue()).in_frame(scans.frame if scans.labelled.any() or not venue else venue.frame)
    venue = venue.naming(scans.emitters.tolist())
    limits.check(len(scans.readings.emitter), limits.READINGS, "readings in a survey")
    with working_on(executor):
        if method.name == "default" and in_rooms(scans) and not Anchors.of(venue, scans):
            return fit_rooms(scans, only, ignore)
        strides = [strides_of(walk.motion) for walk in recordings]
        gait, layers = learnt_gait(recordings, strides), list[Layer]()
        if method.name == "default":
            samples, deviation_m, gait, notes = surveyed(
                scans, Recordings(recordings, strides, gait), venue, only, ignore
            )
        else:
            samples, deviation_m, notes = Samples.unjudged(screened(scans, only, ignore)), np.zeros(1), []
        survey, order = samples.believed, canonical_order(samples.scans)
        notes += remarks(samples.scans, venue)
        judged = np.full(len(survey), method.name == "default")
        for bluetooth, rows, part in by_radio(survey, order):
            if not enough(part):
                notes.append(f"The {len(part)} {'Bluetooth' if bluetooth else 'Wi-Fi'} scans are too few to map.")
                continue
            if method.name == "default":
                learn = replace(method, learn=partial(default.learn, weight=samples.weight[rows]))
            learnt = learn(part, venue, seed)
            calibration = learnt.calibration or calibrated(_held_out(learn, part, venue, seed), learnt.xy, learnt.floor)
            calibration = screening_for(calibration, scans, part, bluetooth)
            layers.append(Layer(bluetooth, part.emitters, learnt.model, calibration, learnt.settings))
            new = ~judged[rows]  # Wi-Fi's verdict stands where a scan has both radios
            weight = learnt.reliability if learnt.weight is None else learnt.weight
            samples.record(rows[new], learnt.xy[new], learnt.floor[new], learnt.reliability[new], weight[new])
            judged[rows] = True
        if not layers:
            raise RadiotreadError(" ".join(notes))
        sound = order[samples.reliability[order] >= min(0.5, samples.reliability.max())]
        xy, floor = samples.corrected_xy[sound], samples.corrected_floor[sound]
        rooms = places(xy, floor, survey.room[sound], venue)
        buildings = places(xy, floor, survey.building[sound], Venue())
    lists, doubt = (None if only is None else tuple(only), tuple(ignore)), leeway(samples, deviation_m, layers)
    return RadioMap(str(method), tuple(layers), samples, venue, rooms, buildings, gait, tuple(notes), *lists, doubt)


def _held_out(learn: Method, survey: Scans, venue: Venue, seed: int) -> Estimates:
    """A quarter of the groups, located on a map of the rest."""
    log.info("Calibrating")
    held = folds(groups(survey), 4, seed) == 0
    estimates = Estimates.blank(len(survey))
    if enough(survey[~held]):
        estimates.fill(held, learn(survey[~held], venue, seed).model.estimate(survey.readings[held]))
    return estimates
