"""Simulated venues that nothing was tuned on, as files for each interface."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from radiotread import Scans, Walk, simulation
from radiotread.evaluation.trials import unlabelled
from radiotread.simulation import WIFI, Building, Layout, Phone
from timing.calls import stashed
from timing.inputs import Inputs

_SEED = 77_003
_DEVICES = {"quiet": -5.0, "plain": 0.0, "loud": 3.5}
_MOTION_COLUMNS = ["time_ms", "acc_x", "acc_y", "acc_z", "qx", "qy", "qz", "qw"]


@dataclass(frozen=True)
class Site:
    """A folder with `survey`, `test` and `crowd`, each as .csv and .pickle, and with `motion.csv` and `one.csv`."""

    folder: Path
    description: str

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    @property
    def map(self) -> Path:
        return self / "survey.radiomap"


def small_building() -> Building:
    layout = Layout(41.0, 13.0, rooms_per_side=5, two_sided=False, corridor_m=2.2)
    return Building.random(layout, floors=2, emitters_per_floor=17, seed=_SEED)


def large_building() -> Building:
    layout, radio = Layout(163.0, 47.0, rooms_per_side=17, corridor_m=4.5), replace(WIFI, exponent=3.0, wall_db=3.0)
    return Building.random(layout, floors=6, emitters_per_floor=130, radio=radio, seed=_SEED + 1)


def small(inputs: Inputs) -> Site:
    return _site(inputs.scratch / "small", small_building(), inputs.scaled(20, 4), inputs.scaled(4))


def large(inputs: Inputs) -> Site:
    return _site(inputs.scratch / "large", large_building(), inputs.scaled(400, 6), inputs.scaled(40, 2))


def _site(folder: Path, building: Building, survey_walks: int, crowd_walks: int) -> Site:
    """A tenth of the survey's labels are swapped, and the crowd walks after a fifth of the emitters changed."""
    folder.mkdir(exist_ok=True)
    survey = simulation.swapped(simulation.walked_survey(building, survey_walks, devices=_DEVICES, seed=_SEED), 0.1)
    test = simulation.survey(building, len(survey) // 2, walkable=True, seed=_SEED + 1)
    later = building.changed(moved=0.1, replaced=0.1, seed=_SEED)
    crowd = [
        unlabelled(simulation.walk(later, phone=Phone(f"phone {i}"), seed=_SEED + 2 + i)) for i in range(crowd_walks)
    ]
    crowd = [replace(w, motion=replace(w.motion, gyroscope=None, magnetic=None, pressure=None)) for w in crowd]
    for name, data in ("survey", survey), ("test", test), ("crowd", crowd):
        stashed(data, folder / f"{name}.pickle")
    tables = {"survey": survey, "test": test, "one": test[:1], "crowd": Scans.join([walk.scans for walk in crowd])}
    for name, scans in tables.items():
        scans.to_polars().drop("room", strict=False).write_csv(folder / f"{name}.csv", float_precision=2)
    pl.concat(map(_motion_table, crowd)).write_csv(folder / "motion.csv", float_precision=5)
    return Site(
        folder,
        f"{building.floors} floors, {len(building.emitters)} emitters, {len(survey):,} scans of"
        f" {survey.readings.counts.mean():.0f} readings to read and fit, {len(test):,} to locate and evaluate,"
        f" {len(crowd)} walks of a minute to track and update from",
    )


def _motion_table(walk: Walk) -> pl.DataFrame:
    acceleration, orientation = walk.motion.acceleration, walk.motion.orientation
    rows = np.column_stack([acceleration.time_ms, acceleration.values, orientation.values])
    return pl.DataFrame(rows, _MOTION_COLUMNS, orient="row").with_columns(walk_id=pl.lit(walk.walk_id))
