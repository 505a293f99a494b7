"""Against scikit-learn and faiss, with the same threads and the same number of runs, and then the other baselines."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from datasets import wifi
from sklearn.neighbors import KNeighborsRegressor
from tables import print_head, print_row

from radiotread import RadioMap, Scans, locate
from timing import calls, phones, reading, serving, walking
from timing.bars import Bar, at_least, at_most, compared, print_bars_head
from timing.inputs import Inputs, fitted
from timing.measuring import RADIOTREAD, Work, alone, best, command, megabytes

BARS = {
    "`locate`, a scan of a batch, against brute-force kNN": (at_least(12), at_least(25)),
    "`locate`, one scan, against the same": (at_least(25), at_least(50)),
    "`locate`, a scan of a batch, against faiss flat": (at_least(2), at_least(5)),
    "`fit`, against a 100-tree forest": (at_most(2.5), at_most(1)),
    "`radiotread locate` on one scan, against importing NumPy and polars": (at_most(2), at_most(1.3)),
}
_FITS, _RUNS = 2, 5
_NEIGHBOURS, _NOT_HEARD_DBM = 5, -105


def run(inputs: Inputs) -> None:
    known, held_out = inputs.mall
    sets = {"uji": inputs.uji, "mall": (wifi(known), wifi(held_out))}
    columns = [raced(survey, test, inputs.scratch / f"{name}.pickle") for name, (survey, test) in sets.items()]
    print_head("Against peers", ["Bar", "Goal", *sets])
    for (what, (bar, goal)), *results in zip(BARS.items(), *columns, strict=True):
        print_row(what, [str(bar), f"{goal.limit:g}x", *(_judged(*result, bar, goal) for result in results)])
    print_bars_head("Against other baselines")
    walking.live_step(RadioMap.load(inputs.scratch / "mall.radiomap"), held_out)
    walking.long_walk(inputs)
    walking.update_budget(inputs)
    walking.many_updates(inputs)
    reading.table(inputs)
    reading.traces(inputs.data / "mall/F1")
    serving.print_figures(serving.of_the_mall(inputs))


def raced(survey: Scans, test: Scans, stash: Path) -> list[tuple[float, float, str]]:
    """For each of the bars: our seconds, the peer's, and a remark. The peers are given ready-made matrices."""
    index = {emitter: i for i, emitter in enumerate(survey.emitters)}
    known, asked = (
        scans.readings.renumbered(scans.numbered_by(index)).dense(len(index), _NOT_HEARD_DBM)
        for scans in (survey, test)
    )
    places = np.column_stack([survey.xy, survey.floor])
    map_path, fit = fitted(calls.stashed(survey, stash), _FITS)
    forest = alone(partial(calls.forest, calls.stashed((known, places), stash)), _FITS)

    radio_map, singles, rows = RadioMap.load(map_path), phones.singles(test), phones.spaced(len(test))
    knn = KNeighborsRegressor(_NEIGHBOURS, weights="distance", algorithm="brute").fit(known, places)
    test[:1].to_polars().write_csv(one := stash.with_suffix(".csv"))

    def each(work: Work, count: int = 1) -> float:
        return best(work, _RUNS).seconds / count

    batch_s = each(partial(locate, radio_map, test), len(test))
    single_s = each(lambda: [locate(radio_map, scan) for scan in singles], len(singles))
    whole_s = each(command(*RADIOTREAD, "locate", map_path, one))
    return [
        (batch_s, each(partial(knn.predict, asked), len(test)), ""),
        (single_s, each(lambda: [knn.predict(asked[[row]]) for row in rows], len(rows)), ""),
        (batch_s, each(flat_search(known, asked), len(test)), ""),
        (fit.seconds, forest.seconds, f", in {megabytes(fit.peak_bytes)} against {megabytes(forest.peak_bytes)}"),
        (whole_s, each(command(sys.executable, "-c", "import numpy, polars")), ""),
    ]


def flat_search(known: np.ndarray, asked: np.ndarray) -> Work:
    import faiss

    index = faiss.IndexFlatL2(known.shape[1])
    index.add(known)
    return partial(index.search, asked, _NEIGHBOURS)


def _judged(ours_s: float, theirs_s: float, remark: str, bar: Bar, goal: Bar) -> str:
    text, ratio = compared(ours_s, theirs_s, bar)
    return f"{text}{remark}. " + ("Goal met" if goal.holds(ratio) else "Bar met" if bar.holds(ratio) else "**Missed**")
