"""A simulated campus of a million scans, against a tenth of it: on fewer floors, and more thinly on the same ones."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from tables import error_cell, print_head, print_row

from radiotread import RadioMap, Scans, evaluate, locate, simulation
from radiotread.evaluation.trials import unlabelled
from timing import calls, phones
from timing.bars import at_most, print_bar, print_bars_head, print_times
from timing.inputs import Inputs, fitted
from timing.measuring import RADIOTREAD, Cost, alone, best, command, duration, elsewhere, megabytes

_BATCHES, _SCANS_A_PIECE = (5_000, 100_000), 10_000
_SINGLES = 1000
_RUNS, _FIT_AGAIN_WITHIN_S = 3, 10.0
_PEAK_BYTES = 8e9


class Campus(NamedTuple):
    buildings: int
    floors: int  # of each
    scans_per_floor: int

    @property
    def scans(self) -> int:
        return self.buildings * self.floors * self.scans_per_floor

    def __str__(self) -> str:
        floors = self.buildings * self.floors
        return f"{self.scans:,} scans on {floors} floor{'s' * (floors > 1)}"

    def simulated(self, seed: int = 0) -> Scans:
        parts = simulation.campus(self.buildings, floors=self.floors, scans_per_floor=self.scans_per_floor, seed=seed)
        return Scans.join(list(parts))


class Figures(NamedTuple):
    map_path: Path
    fit: Cost
    batches_s: list[float]
    single_s: float


def run(inputs: Inputs) -> None:
    few, many, most = map(inputs.scaled, (2_000, 20_000, 200_000))
    floor = [Campus(1, 1, scans) for scans in (few, many, most)]
    narrow, thin, whole = Campus(1, 5, many), Campus(10, 5, few), Campus(10, 5, many)
    batches = [f"A scan of a batch of {inputs.scaled(size):,}" for size in _BATCHES]
    columns = ["`fit`", "Map file", "Load", *batches, "One scan", "Error in m (in the radius)"]
    print_head("Simulated campus", columns)
    of = {campus: measured(campus, inputs) for campus in (*floor, narrow, thin, whole)}

    print_bars_head("Growth")
    for less, more in (narrow, whole), (thin, whole), floor[:2], floor[1:]:
        print_times(f"`fit`: {more}, against {less}", of[more].fit.seconds, of[less].fit.seconds, at_most(12))
    peak_bytes = max(figures.fit.peak_bytes for figures in of.values())
    print_bar("`fit`: the highest peak", megabytes(peak_bytes), megabytes(_PEAK_BYTES), peak_bytes < _PEAK_BYTES)
    for batch, whole_s, narrow_s in zip(batches, of[whole].batches_s, of[narrow].batches_s, strict=True):
        print_times(f"{batch}: 50 floors, against 5", whole_s, narrow_s, at_most(1.5))
    print_times("One scan: 50 floors, against 5", of[whole].single_s, of[narrow].single_s, at_most(1.5))
    what = "`update` of one floor after a change, against `fit` of all 50"
    print_times(what, updated_floor(whole, of[whole].map_path, inputs).seconds, of[whole].fit.seconds, at_most(0.2))

    # On the smaller map, so that the map's memory does not hide the file's.
    short, long = (located_file(of[thin].map_path, survey_of(campus, inputs)) for campus in (thin, whole))
    what, bar = f"`radiotread locate`: a file of {whole.scans:,} scans, against {thin.scans:,}", at_most(1.5)
    ratio = long.peak_bytes / short.peak_bytes
    print_bar(what, f"{long} against {short}: {ratio:.2f}x the memory", bar, bar.holds(ratio))


def measured(campus: Campus, inputs: Inputs) -> Figures:
    map_path, fit = fitted(survey_of(campus, inputs), _RUNS, _FIT_AGAIN_WITHIN_S)
    load_s, radio_map = best(calls.load(map_path), _RUNS).seconds, RadioMap.load(map_path)
    floors = campus.buildings * campus.floors
    tests = [campus._replace(scans_per_floor=inputs.scaled(size // floors)).simulated(seed=1) for size in _BATCHES]
    batches_s = [best(partial(locate, radio_map, test), _RUNS).seconds / len(test) for test in tests]
    singles = phones.singles(tests[0], _SINGLES)
    single_s = best(lambda: [locate(radio_map, scan) for scan in singles], _RUNS).seconds / len(singles)
    times, error = map(duration, (load_s, *batches_s, single_s)), error_cell(evaluate(radio_map, tests[0]))
    print_row(str(campus), [str(fit), megabytes(map_path.stat().st_size), *times, error])
    return Figures(map_path, fit, batches_s, single_s)


def updated_floor(campus: Campus, map_path: Path, inputs: Inputs) -> Cost:
    """A tenth as many scans as its survey had, after half of the emitters got new addresses."""
    scans = campus._replace(buildings=1, scans_per_floor=max(campus.scans_per_floor // 10, 20)).simulated(seed=2)
    names = np.where(np.arange(len(scans.emitters)) % 2, scans.emitters, "new " + scans.emitters)
    crowd = unlabelled(replace(scans, emitters=names)[scans.floor == campus.floors // 2])
    return alone(partial(calls.on_map, "update", map_path, calls.stashed(crowd, inputs.scratch / "floor.pickle")))


def survey_of(campus: Campus, inputs: Inputs) -> Path:
    if not (path := inputs.scratch / "campus-{}-{}-{}.pickle".format(*campus)).exists():
        elsewhere(_stash_survey, campus, path)
    return path


def located_file(map_path: Path, survey: Path) -> Cost:
    elsewhere(_write_in_pieces, survey, table := survey.with_suffix(".csv"))
    cost = alone(partial(command, *RADIOTREAD, "locate", map_path, table, "-o", table.with_name("fixes.csv")))
    table.unlink()
    return cost


def _stash_survey(campus: Campus, path: Path) -> None:
    calls.stashed(campus.simulated(), path)


def _write_in_pieces(survey: Path, table: Path) -> None:
    scans = calls.fetched(survey)
    emitters = pl.Series(scans.emitters.tolist())
    with table.open("wb") as file:
        for start in range(0, len(scans), _SCANS_A_PIECE):
            own = scans.readings[start : start + _SCANS_A_PIECE]
            piece = {"scan_id": start + own.row, "emitter": emitters[own.emitter], "rss_dbm": own.rss_dbm.astype(int)}
            pl.DataFrame(piece).write_csv(file, include_header=not start)
