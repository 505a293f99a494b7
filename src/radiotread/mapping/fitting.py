"""From a survey to a map: one path for every method."""

import logging
from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from radiotread.core import limits
from radiotread.core.arrays import Ints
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
from radiotread.mapping.anchors import Anchors, unheard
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
    room names, it maps those. `only` and `ignore` are allow and deny lists of emitters. The work goes to the
    `executor`, or else to a thread for each core, and the map is the same either way. `method` is a name or a function,
    and any `parameters` are its own.
    """
    method = Method.of(method, **parameters)
    scans, walks = gathered(Scans.of(Readings.silent(), []) if scans == [] else scans)
    limits.check(len(scans.readings.emitter), limits.READINGS, "readings in a survey")
    framed = scans.labelled.any() or any(walk.waypoints for walk in walks)
    venue = venue.in_frame(scans.frame if framed else venue.frame) if venue else Venue(frame=scans.frame)
    venue = venue.naming(scans.emitters.tolist())
    with working_on(executor):
        if method.name == "default" and in_rooms(scans) and not Anchors.of(venue, scans):
            return fit_rooms(scans, only, ignore)
        strides = [strides_of(walk.motion) for walk in walks]
        recordings = Recordings(walks, strides, learnt_gait(walks, strides))
        if method.name == "default":
            samples, deviation_m, gait, notes = surveyed(scans, recordings, venue, only, ignore)
        else:
            samples = Samples.unjudged(screened(scans, only, ignore))
            deviation_m, gait, notes = np.zeros(len(samples.scans)), recordings.gait, []
        order = canonical_order(samples.scans)
        layers, unmapped = _layers(method, samples, order, scans, venue, seed)
        notes = [*notes, *remarks(samples.scans), *unheard(venue, scans), *unmapped]
        if not layers:
            raise RadiotreadError(" ".join(notes))
        sound = order[samples.reliability[order] >= min(0.5, samples.reliability.max())]
        xy, floor = samples.corrected_xy[sound], samples.corrected_floor[sound]
        rooms = places(xy, floor, samples.scans.room[sound], venue)
        buildings = places(xy, floor, samples.scans.building[sound], Venue())
    lists, doubt = (None if only is None else tuple(only), tuple(ignore)), leeway(samples, deviation_m, layers)
    return RadioMap(str(method), tuple(layers), samples, venue, rooms, buildings, gait, tuple(notes), *lists, doubt)


def _layers(
    method: Method, samples: Samples, order: Ints, given: Scans, venue: Venue, seed: int
) -> tuple[list[Layer], list[str]]:
    """One for each radio that has enough scans, and a note for each other. Samples that no one has judged yet take
    the method's verdict, on Wi-Fi where a scan has both radios."""
    layers, notes, judged = [], [], np.full(len(order), method.name == "default")
    survey = replace(samples.believed, xy=samples.corrected_xy.copy(), floor=samples.corrected_floor.copy())
    for bluetooth, rows, part in by_radio(survey, order):
        if not enough(part):
            notes.append(f"The {len(part)} {'Bluetooth' if bluetooth else 'Wi-Fi'} scans are too few to map.")
            continue
        if method.name == "default":
            method = replace(method, learn=partial(default.learn, weight=samples.weight[rows]))
        learnt = method(part, venue, seed)
        calibration = learnt.calibration or calibrated(_held_out(method, part, venue, seed), learnt.xy, learnt.floor)
        calibration = screening_for(calibration, given, part, bluetooth)
        layers.append(Layer(bluetooth, part.emitters, learnt.model, calibration, learnt.settings))
        new, weight = ~judged[rows], learnt.reliability if learnt.weight is None else learnt.weight
        samples.record(rows[new], learnt.xy[new], learnt.floor[new], learnt.reliability[new], weight[new])
        judged[rows] = True
    return layers, notes


def _held_out(learn: Method, survey: Scans, venue: Venue, seed: int) -> Estimates:
    """A quarter of the groups, located on a map of the rest."""
    log.info("Calibrating")
    held = folds(groups(survey), 4, seed) == 0
    estimates = Estimates.blank(len(survey))
    if enough(survey[~held]):
        estimates.fill(held, learn(survey[~held], venue, seed).model.estimate(survey.readings[held]))
    return estimates
