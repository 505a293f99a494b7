"""The errors in docs/figures.md, on real data.

    uv run benchmarks/accuracy.py DATA [locate] [unsurveyed] [track] [update]

DATA is a folder that holds the sets that the page lists. A missed floor adds 15 m to an error.
"""

import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from datasets import anchored, fifth, mall, minho, venues, wifi
from tables import error_cell, errors_m, print_row

from radiotread import RadioMap, Scans, Venue, Walk, evaluate, fit, simulation, update
from radiotread.evaluation.trials import unlabelled
from radiotread.motion.strides import strides_of


def locating(data: Path) -> None:
    ratios = []
    for name, survey, test in venues(data):
        found = [evaluate(fit(survey, method=method), test) for method in ("knn", "default")]
        ratios.append(np.nanmean(errors_m(found[1])) / np.nanmean(errors_m(found[0])))
        print_row(name, [f"{len(survey):,}", f"{len(survey.emitters):,}", *map(error_cell, found), f"{ratios[-1]:.2f}"])
    print_row("Geometric mean", [*[""] * 4, f"{np.exp(np.log(ratios).mean()):.2f}"])


def mislabelled(survey: Scans, test: Scans) -> None:
    for labels, scans in (
        ("Right", survey),
        ("30% swapped", simulation.swapped(survey, 0.3)),
        ("Jittered by 5 m", simulation.jittered(survey, 5)),
        ("25% of walks 25 m off", simulation.shifted(survey, 0.25, 25)),
    ):
        print_row(labels, [error_cell(evaluate(fit(scans, method=m), test)) for m in ("swsample", "knn", "default")])


def unsurveyed(data: Path) -> None:
    for name in "mall", "atrium":
        (known, held_out), venue = mall(data / name), Venue.read(data / name)
        for marks in 8, 3:
            maps = (fit(simulation.marked(known, marks), plan) for plan in (None, venue))
            print_row(f"{name}, {marks} marks a floor", [error_cell(evaluate(own, wifi(held_out))) for own in maps])
    for name, survey, test, venue in anchored(data):
        maps = fit([], venue), fit(unlabelled(survey), venue)
        print_row(name, [error_cell(evaluate(own, test)) for own in maps])


def reckoning_m(radio_map: RadioMap, walk: Walk) -> np.ndarray:
    """Steps alone, from the true start."""
    strides = strides_of(walk.motion)
    path = np.cumsum(np.nan_to_num(radio_map.gait.moves(strides.size, strides.heading, strides.metric)))
    miss = np.interp(walk.waypoints.time_ms, strides.time_ms, path) - walk.waypoints.values[:, :2] @ [1, 1j]
    return np.abs(miss - miss[0])[1:]


def tracking(known: list[Walk], walks: list[Walk], venue: Venue) -> None:
    bare = fit(known)
    print_row(
        "Dead reckoning from the true start",
        [f"{np.concatenate([reckoning_m(bare, w) for w in walks]).mean():.2f}", ""],
    )
    for title, method, live in (
        ("Scans alone", "scans", False),
        ("`kalman`", "kalman", True),
        ("Default, live", "default", True),
        ("Default, smoothed", "default", False),
    ):
        maps = bare, replace(bare, venue=venue)
        print_row(title, [error_cell(evaluate(radio_map, walks, method=method, live=live)) for radio_map in maps])


def planted(emitters: np.ndarray, moved: float, replaced: float) -> dict[str, str]:
    """The new names of some shares of the access points: those that trade places, and those that get a new address."""
    rng = np.random.default_rng(0)
    draw = rng.random(len(emitters))
    names = {name: f"new {name}" for name in emitters[draw > 1 - replaced]}
    return names | dict(zip(emitters[draw < moved], rng.permutation(emitters[draw < moved]), strict=True))


def refitted(walks: list[Walk], names: dict[str, str]) -> list[Walk]:
    renamed = (np.array([names.get(name, name) for name in walk.scans.emitters], object) for walk in walks)
    return [replace(walk, scans=replace(walk.scans, emitters=now)) for walk, now in zip(walks, renamed, strict=True)]


def verdicts(known: list[Walk]) -> None:
    """Of the emitters that the map knows: how many are called changed, how many rightly, and how many are found."""
    radio_map = fit(wifi([walk for walk in known if fifth(walk) in (1, 2)]))
    mapped = radio_map.layers[0].index.keys()
    for moved, replaced in (0, 0), (0.02, 0.02), (0.1, 0.1), (0.3, 0.4):
        names, current, cells = planted(wifi(known).emitters, moved, replaced), radio_map, []
        for part in 3, 4:
            crowd = [unlabelled(walk) for walk in refitted([own for own in known if fifth(own) == part], names)]
            current, report = update(current, crowd)
            called = {found.emitter for found in report.emitters if found.change != "new"}
            if part == 3:
                right = len(called & names.keys())
                cells += [
                    len(called),
                    f"{right / max(len(called), 1):.0%}",
                    f"{right / max(len(mapped & names.keys()), 1):.0%}",
                ]
            else:
                cells.append(f"{len(called - mapped)} of {len(current.layers[0].index.keys() - mapped)}")
        print_row(f"{moved:.0%} moved, {replaced:.0%} replaced", map(str, cells))


def updating(surveys: dict[str, Scans], known: list[Walk], held_out: list[Walk]) -> None:
    def start(survey: Scans) -> tuple[RadioMap, RadioMap, RadioMap]:
        stale = fit(survey)
        return stale, stale, stale

    def round_(title: str, maps: tuple[RadioMap, ...], crowd: list, fresh: Scans, test: Scans) -> tuple[RadioMap, ...]:
        data = [unlabelled(part) for part in crowd]
        maps = maps[0], update(maps[1], data, "dbscan").radio_map, update(maps[2], data).radio_map
        print_row(title, [error_cell(evaluate(radio_map, test)) for radio_map in (*maps, fit(fresh))])
        return maps

    names = planted(wifi(known).emitters, 0.3, 0.4)
    crowd, test = refitted([walk for walk in known if fifth(walk) >= 3], names), refitted(held_out, names)
    round_(
        "mall, 70% changed", start(wifi([walk for walk in known if fifth(walk) < 3])), crowd, wifi(crowd), wifi(test)
    )

    dates = list(surveys)[2:11]
    maps = start(surveys[dates[0]])
    for date, following in pairwise(dates[1:]):
        maps = round_(f"minho, {following}", maps, [surveys[date]], surveys[date], surveys[following])


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["locate", "unsurveyed", "track", "update"]
    known, held_out = mall(data / "mall")
    if "locate" in parts:
        locating(data)
        mislabelled(wifi(known), wifi(held_out))
    if "unsurveyed" in parts:
        unsurveyed(data)
    if "track" in parts:
        tracking(known, held_out, Venue.read(data / "mall"))
    if "update" in parts:
        updating(minho(data / "minho"), known, held_out)
        verdicts(known)


if __name__ == "__main__":
    main()
