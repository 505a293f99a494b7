"""What the demo plays out: a noisy survey, tracked walks, a change to the building, and an update."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from radiotread import simulation
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.evaluation import Evaluation, evaluate
from radiotread.evaluation.tracks import TRACKED
from radiotread.evaluation.trials import unlabelled
from radiotread.formats import read
from radiotread.formats.writing import write_table
from radiotread.mapping.fitting import METHODS, fit
from radiotread.mapping.updating import Report, update
from radiotread.radio_map import RadioMap

_PHONES_DB = {"phone A": 0.0, "phone B": -6.0, "phone C": 4.0}
_WALKS, _SWAPPED, _SHIFTED = 48, 0.2, 0.1
_MARKS = 8
_TRACKED, _CROWD, _MOVED, _REPLACED = 8, 48, 0.2, 0.3
CHAPTERS = (
    f"A simulated building of two floors is surveyed on {_WALKS} walks with {len(_PHONES_DB)} phones. {_SWAPPED:.0%} "
    f"of the labels are swapped and {_SHIFTED:.0%} of the walks are 10 m off. The tests are on other walks.",
    f"{_TRACKED} people are tracked by their steps and scans.",
    f"Then {_MOVED:.0%} of the access points are moved and {_REPLACED:.0%} replaced, and {_CROWD} walks with no labels "
    "update the map.",
    f"Last, the changed building is mapped with no survey: from those same walks, with {_MARKS} places marked on each "
    "floor, and from the places of its access points.",
)

log = logging.getLogger(__name__)


class Files(NamedTuple):
    survey: Path
    test: Path
    crowd: Path
    later_test: Path
    radio_map: Path

    @classmethod
    def within(cls, folder: Path) -> Self:
        tables = (folder / f"simulated-{name}.csv" for name in ("survey", "test", "crowd", "later-test"))
        return cls._make([*tables, folder / "simulated.radiomap"])


class Story(NamedTuple):
    radio_map: RadioMap
    located: dict[str, Evaluation]
    tracked: dict[str, Evaluation]
    report: Report
    checked: dict[str, Evaluation]
    seeded: RadioMap
    unsurveyed: dict[str, Evaluation]


def played(files: Files, seed: int) -> Story:
    building = simulation.Building.random(floors=2, emitters_per_floor=16, seed=seed)
    survey = simulation.walked_survey(building, _WALKS, devices=_PHONES_DB, seed=seed)
    survey = simulation.swapped(simulation.shifted(survey, _SHIFTED, 10.0, seed=seed), _SWAPPED, seed=seed)
    survey, test, maps = _saved(survey, files.survey), _saved(_test(building, seed), files.test), {}
    for method in METHODS:
        log.info("Fitting %s", method)
        maps[method] = fit(survey, building.venue, method, seed=seed)
    located, radio_map = {method: evaluate(each, test) for method, each in maps.items()}, maps["default"]
    radio_map.save(files.radio_map)

    walks = _walks(building, range(_TRACKED), seed)
    tracked = {method: evaluate(radio_map, walks, method=method) for method in TRACKED}

    log.info("Changing the building")
    later = building.changed(moved=_MOVED, replaced=_REPLACED, seed=seed)
    strolls = _walks(later, range(_TRACKED, _TRACKED + _CROWD), seed)
    crowd = list(map(unlabelled, strolls))
    write_table(Scans.join([walk.scans for walk in crowd]).to_polars(), files.crowd)
    later_test, (new_map, report) = _saved(_test(later, seed), files.later_test), update(radio_map, crowd)
    checked = {
        "original": located["default"],
        "stale": evaluate(radio_map, later_test),
        "updated": evaluate(new_map, later_test),
    }

    log.info("Mapping with no survey")
    bare = replace(later.venue, floors=tuple(replace(floor, anchors={}) for floor in later.venue.floors))
    seeded = fit(simulation.marked(strolls, _MARKS), bare, seed=seed)
    maps = {"marks and walks": seeded, "anchors alone": fit([], later.venue, seed=seed)}
    unsurveyed = {name: evaluate(each, later_test) for name, each in maps.items()}
    return Story(radio_map, located, tracked, report, checked, seeded, unsurveyed)


def _test(building: simulation.Building, seed: int) -> Scans:
    return simulation.walked_survey(building, 20, scan_interval_s=3.0, devices=_PHONES_DB, seed=seed + 1)


def _walks(building: simulation.Building, numbers: range, seed: int) -> list[Walk]:
    phones = [simulation.Phone(name, gain_db) for name, gain_db in _PHONES_DB.items()]
    return [simulation.walk(building, phone=phones[i % len(phones)], seed=100 * seed + i + 2) for i in numbers]


def _saved(scans: Scans, path: Path) -> Scans:
    """As they read back, so that the files give the same figures."""
    write_table(scans.to_polars(), path)
    return read(path)
