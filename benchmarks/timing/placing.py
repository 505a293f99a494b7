"""What the pose graph costs: maps from a few marks, and updates from long walks."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

from radiotread import Walk, fit, simulation, update
from radiotread.evaluation.trials import unlabelled
from timing import calls
from timing.bars import at_most, print_bar, print_bars_head, print_times
from timing.inputs import Inputs, fitted
from timing.measuring import best, megabytes

_MARKS, _PEAK_BYTES = 8, 3e9
_LONG_S = 8 * 3600


def run(inputs: Inputs) -> None:
    print_bars_head("Placing")
    known, _ = inputs.mall
    seeded = simulation.marked(known, _MARKS)
    crowded = [again(walk, copy) for copy in range(10) for walk in seeded]
    labelled, few, many = (
        fitted(calls.stashed(walks, inputs.scratch / "placing.pickle"))[1] for walks in (known, seeded, crowded)
    )
    print_times("mall: `fit` from 8 marks a floor, against all waypoints", few.seconds, labelled.seconds, at_most(10))
    print_bar("mall: its peak", megabytes(few.peak_bytes), megabytes(_PEAK_BYTES), few.peak_bytes < _PEAK_BYTES)
    what, peak = "mall: each walk ten times, with simulated noise, against once", f", in {megabytes(many.peak_bytes)}"
    print_times(what, many.seconds, few.seconds, at_most(15), peak)
    long_walk(inputs)


def again(walk: Walk, copy: int) -> Walk:
    """As another device would have recorded it, with no mark."""
    if not copy:
        return walk
    scans, name = walk.scans, f"{walk.walk_id} {copy}"
    noise_db = np.random.default_rng([copy, len(scans)]).normal(0, 3, len(scans.readings.rss_dbm))
    readings = replace(scans.readings, rss_dbm=(scans.readings.rss_dbm + noise_db).round().clip(max=-1).astype("f"))
    named = {"walk_id": np.full(len(scans), name, object), "device": scans.device + f" {copy}"}
    return Walk(name, replace(scans, readings=readings, **named), walk.motion)


def long_walk(inputs: Inputs) -> None:
    """With a short one beside it, since one walk alone is refused."""
    building, seconds, peaks = simulation.Building.random(), [], []
    radio_map = fit(simulation.walked_survey(building, inputs.scaled(20, 6)))
    later = building.changed(moved=0.1, replaced=0.2)
    for duration_s in inputs.scaled(_LONG_S, 100), inputs.scaled(_LONG_S, 100) / 10:
        walks = [unlabelled(simulation.walk(later, own_s, seed=i)) for i, own_s in enumerate((duration_s, 30))]
        seconds.append(best(work := partial(update, radio_map, walks), 1).seconds)
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    what, bar, ratio = (
        "Simulated: `update` from a walk of 8 hours, against a tenth of it",
        at_most(12),
        peaks[0] / peaks[1],
    )
    print_times(what, *seconds, bar)
    print_bar("Simulated: its memory", f"{megabytes(peaks[0])}: {ratio:.1f}x as much", bar, bar.holds(ratio))
