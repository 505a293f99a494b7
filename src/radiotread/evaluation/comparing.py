"""Comparing methods on one survey, by cross-validation."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Ints, codes
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.methods import Learn, Method
from radiotread.core.scans import Scans
from radiotread.core.tasks import each, working_on
from radiotread.core.venue import Venue
from radiotread.core.walk import Data, gathered
from radiotread.evaluation.scoring import Evaluation, Truth
from radiotread.evaluation.trials import labelled
from radiotread.locating import locate
from radiotread.mapping.fitting import fit
from radiotread.mapping.rooms import in_rooms
from radiotread.mapping.screening import without
from radiotread.mapping.validation.splits import blocks, groups
from radiotread.mapping.validation.splits import folds as dealt

COMPARED = ("default", "knn", "swsample", "wknn")
_OWN_LABELS = "Errors are measured against the survey's own labels, so wrong labels count against every method."

log = logging.getLogger(__name__)


def compare(
    scans: Data,
    venue: Venue | None = None,
    methods: Sequence[str | Learn] | Mapping[str, str | Learn] = COMPARED,
    folds: int = 5,
    *,
    seed: int = 0,
    executor: Executor | None = None,
) -> dict[str, Evaluation]:
    """Each method's evaluation by cross-validation, in which a walk, or else a place, is held out whole.

    A survey of room names alone has only the default method, and each visit to a room is held out in blocks of time.
    """
    scans, named = gathered(scans)[0], _by_name(methods)
    if folds < 2:
        raise RadiotreadError(f"cross-validation needs at least 2 folds, not {folds}")
    if in_rooms(scans) and "default" in named:
        scans, named = without(scans, scans.room == "", "scans without a room"), {"default": named["default"]}
        scans = replace(scans, floor=np.zeros_like(scans.floor))
        fold = codes(blocks(scans, folds))
    else:
        scans = labelled(scans)
        fold = dealt(groups(scans), folds, seed)
    truth = Truth.of(scans, venue.in_frame(scans.frame) if venue else Venue())
    numbers, back = range(fold.max() + 1), fold.argsort(kind="stable").argsort()
    with working_on(executor):
        tasks = ((scans, fold, number, venue, method, seed) for method in named.values() for number in numbers)
        # One fit at a time already keeps our own threads busy, and takes less memory.
        parts = each(_held_out, tasks, threaded=False)
        fixes = {name: Fixes.join([next(parts) for _ in numbers]).picked(back) for name in named}
    return {method: Evaluation(found, truth, scans.skipped, (_OWN_LABELS,)) for method, found in fixes.items()}


def _by_name(methods: Sequence[str | Learn] | Mapping[str, str | Learn]) -> dict[str, Method]:
    if not (callable(methods) or (isinstance(methods, Collection) and len(methods))):
        raise RadiotreadError(
            f"methods must be a list of names and functions, or a dictionary of them, not {methods!r:.60}"
        )
    if isinstance(methods, Mapping):
        return {name: Method.of(method) for name, method in methods.items()}
    named: dict[str, Method] = {}
    for method in map(Method.of, [methods] if isinstance(methods, str) or callable(methods) else methods):
        if named.setdefault(str(method), method).learn is not method.learn:
            raise RadiotreadError(f"two methods are called {method}: give a dictionary of methods by name")
    return named


def _held_out(scans: Scans, fold: Ints, number: int, venue: Venue | None, method: Method, seed: int) -> Fixes:
    name = f"fold {number + 1} of {fold.max() + 1}"
    log.info("Fitting %s, %s", method, name)
    try:
        radio_map = fit(scans[fold != number], venue, method, seed=seed)
    except RadiotreadError as error:
        raise RadiotreadError(f"with {name} held out, {error}") from None
    fixes = locate(radio_map, scans[fold == number])
    if given := fixes.room_probabilities:  # a fold's map may lack a room that has few scans
        nowhere = np.where(fixes.found, 0.0, np.nan)
        fixes = replace(fixes, room_probabilities={room: given.get(room, nowhere) for room in sorted(set(scans.room))})
    return fixes
