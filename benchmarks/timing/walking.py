"""What tracking and updating cost, against their budgets."""

import tracemalloc
from dataclasses import replace
from functools import cache, partial

from datasets import fifth

from radiotread import RadioMap, Tracker, Walk, fit, locate, simulation, track, update
from radiotread.evaluation.trials import unlabelled
from timing import calls, phones
from timing.bars import at_most, print_bar, print_times
from timing.inputs import Inputs, fitted
from timing.measuring import Cost, alone, best, megabytes

_RUNS = 9
_MOTION_MS = 500  # in a live step
_ROUNDS = 30


def live_step(radio_map: RadioMap, walks: list[Walk]) -> None:
    walk = max(walks, key=lambda walk: len(walk.scans))
    scans = walk.scans[walk.scans.hearing(~walk.scans.bluetooth)]
    steps, singles = list(phones.steps(replace(walk, scans=scans), _MOTION_MS)), phones.singles(scans, len(scans))

    def follow() -> None:
        tracker = Tracker(radio_map)
        for step in steps:
            tracker.feed(*step)

    works = follow, lambda: [locate(radio_map, scan) for scan in singles]
    step_s, locate_s = (best(work, _RUNS).seconds / len(scans) for work in works)
    print_times("mall: a live step with a scan, against one `locate`", step_s, locate_s, at_most(3))


def long_walk(inputs: Inputs) -> None:
    building, short_s = simulation.Building.random(), inputs.scaled(120, 10)
    radio_map, seconds, peaks = fit(simulation.walked_survey(building, inputs.scaled(20, 6))), [], []
    for duration_s in 10 * short_s, short_s:
        work = partial(track, radio_map, simulation.walk(building, duration_s))
        seconds.append(best(work, 2).seconds)
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    time_ratio, memory_ratio, bar = seconds[0] / seconds[1], peaks[0] / peaks[1], at_most(12)
    measured = f"{time_ratio:.1f}x the time and {memory_ratio:.1f}x the memory"
    print_bar("Simulated: a walk 10x as long", measured, bar, bar.holds(max(time_ratio, memory_ratio)))


@cache
def mall_update(inputs: Inputs) -> tuple[Cost, float]:
    """Two fifths of the walks update a map of two other fifths. The seconds are of tracking them thrice, and a fit."""
    known, _ = inputs.mall
    map_path, fit_cost = fitted(calls.stashed([w for w in known if fifth(w) < 3], inputs.scratch / "stale.pickle"))
    crowd = calls.stashed([unlabelled(w) for w in known if fifth(w) >= 3], inputs.scratch / "crowd.pickle")
    update_cost, track_cost = (alone(partial(calls.on_map, verb, map_path, crowd)) for verb in ("update", "track"))
    return update_cost, 3 * track_cost.seconds + fit_cost.seconds


def update_budget(inputs: Inputs) -> None:
    cost, budget_s = mall_update(inputs)
    peak = f", in {megabytes(cost.peak_bytes)}"
    print_times("mall: `update`, against 3 x `track` + `fit`", cost.seconds, budget_s, at_most(1), peak)


def many_updates(inputs: Inputs) -> None:
    building, rounds, size = simulation.Building.random(floors=2), inputs.scaled(_ROUNDS, 3), inputs.scaled(20, 2)
    maps, seconds = [fit(simulation.walked_survey(building, inputs.scaled(40, 6)))], []
    for first in range(0, rounds * size, size):
        crowd = [unlabelled(simulation.walk(building, seed=seed)) for seed in range(first, first + size)]
        seconds.append(best(lambda crowd=crowd: maps.append(update(maps.pop(), crowd).radio_map), 1).seconds)
    print_times(f"Simulated: update {rounds}, against update 2", seconds[-1], seconds[1], at_most(1.5))
