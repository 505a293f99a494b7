"""The errors in docs/figures.md, on real data.

    uv run benchmarks/accuracy.py DATA [locate] [track] [update]

DATA is a folder that holds the sets `mall`, `uji` and `minho`. A missed floor adds 15 m to an error.
"""

import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from datasets import fifth, mall, minho, uji, wifi
from tables import error_cell, print_row

from radiotread import RadioMap, Scans, Venue, Walk, evaluate, fit, simulation, update
from radiotread.core.venue import Floor
from radiotread.evaluation.trials import unlabelled
from radiotread.motion.strides import strides_of


def locating(name: str, survey: Scans, test: Scans) -> None:
    surveys = {"right": survey, "30% swapped": simulation.swapped(survey, 0.3)}
    if (survey.walk_id != "").all():
        surveys |= {
            "jittered by 5 m": simulation.jittered(survey, 5),
            "25% of walks 25 m off": simulation.shifted(survey, 0.25, 25),
        }
    for labels, scans in surveys.items():
        print_row(
            f"{name}, {labels}",
            [error_cell(evaluate(fit(scans, method=m), test)) for m in ("swsample", "wknn", "default")],
        )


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


def peaks_as_anchors(survey: Scans) -> Venue:
    """The paper needs anchors, which these sets lack. Each emitter is put where the survey heard it loudest."""
    readings, floors = survey.readings, {level: Floor(level) for level in np.unique(survey.floor).tolist()}
    order = np.argsort(readings.rss_dbm, kind="stable")
    order = order[readings.rss_dbm[order] > -55]
    for name, row in dict(zip(survey.emitters[readings.emitter[order]], readings.row[order], strict=True)).items():
        floors[survey.floor[row]].anchors[name] = survey.xy[row]
    return Venue(tuple(floors.values()))


def refitted(walks: list[Walk], emitters: np.ndarray) -> list[Walk]:
    """30% of the access points trade places, and 40% get a new address."""
    rng = np.random.default_rng(0)
    draw = rng.random(len(emitters))
    names = {name: f"new {name}" for name in emitters[draw > 0.6]}
    names |= dict(zip(emitters[draw < 0.3], rng.permutation(emitters[draw < 0.3]), strict=True))
    renamed = (np.array([names.get(name, name) for name in walk.scans.emitters], object) for walk in walks)
    return [replace(walk, scans=replace(walk.scans, emitters=now)) for walk, now in zip(walks, renamed, strict=True)]


def updating(surveys: dict[str, Scans], known: list[Walk], held_out: list[Walk]) -> None:
    def start(survey: Scans) -> tuple[RadioMap, RadioMap, RadioMap]:
        stale = fit(survey)
        return stale, replace(stale, venue=peaks_as_anchors(survey)), stale

    def round_(title: str, maps: tuple[RadioMap, ...], crowd: list, fresh: Scans, test: Scans) -> tuple[RadioMap, ...]:
        data = [unlabelled(part) for part in crowd]
        maps = maps[0], update(maps[1], data, "dbscan").radio_map, update(maps[2], data).radio_map
        print_row(title, [error_cell(evaluate(radio_map, test)) for radio_map in (*maps, fit(fresh))])
        return maps

    emitters = wifi(known).emitters
    crowd, test = refitted([walk for walk in known if fifth(walk) >= 3], emitters), refitted(held_out, emitters)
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
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["locate", "track", "update"]
    known, held_out = mall(data / "mall")
    if "locate" in parts:
        locating("uji", *uji(data / "uji"))
        locating("mall", wifi(known), wifi(held_out))
    if "track" in parts:
        tracking(known, held_out, Venue.read(data / "mall"))
    if "update" in parts:
        updating(minho(data / "minho"), known, held_out)


if __name__ == "__main__":
    main()
