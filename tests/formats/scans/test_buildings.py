from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadiotreadError, read, simulation
from radiotread.core.scans import Scans
from radiotread.formats.writing import write_table


def buildings(*corners, seed=0, floors=(0, 0), layout=None):
    parts = []
    for number, (name, corner, floor) in enumerate(zip(["Library", "Annex"], corners, floors, strict=True)):
        building = simulation.Building.random(layout if number else None, emitters_per_floor=16, seed=2 * seed + number)
        scans = simulation.survey(building, 300, seed=2 * seed + number)
        named = np.full(len(scans), name, object)
        parts.append(replace(scans, xy=scans.xy + corner, floor=scans.floor + floor, building=named))
    return parts


def spoilt(scans, column, seed):
    """30% of the scans take one part of their label from another scan."""
    rng, values = np.random.default_rng(seed), getattr(scans, column).copy()
    rows = rng.permutation(len(scans))[: round(0.3 * len(scans))]
    values[rows] = values[rng.permutation(rows)]
    return replace(scans, **{column: values})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", [None, simulation.Layout(24.0, 14.0, 3)])
def test_buildings_in_their_own_coordinates_are_refused_by_name(seed, layout):
    scans = Scans.join(buildings((0, 0), (0, 0), seed=seed, layout=layout))
    for survey in scans, simulation.swapped(scans, 0.3):
        with pytest.raises(RadiotreadError, match=r"'(Annex|Library)' and '(Annex|Library)' lie on top"):
            read(survey.to_polars())


def test_they_are_refused_from_separate_files_too(tmp_path):
    for part in buildings((0, 0), (0, 0)):
        write_table(part.to_polars(), tmp_path / f"{part.building[0]}.csv")
    with pytest.raises(RadiotreadError, match="lie on top"):
        read(tmp_path)
    assert len(read(tmp_path, columns={"building": ""})) == 600


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("corner", [(0, 20), (48, 0), (0, 120)])
def test_wrong_labels_do_not_make_neighbours_overlap(seed, corner):
    scans = Scans.join(buildings((0, 0), corner, seed=seed))
    wrong = [simulation.swapped(scans, 0.3), simulation.jittered(scans, 5)]
    for survey in scans, *wrong, spoilt(scans, "xy", seed), spoilt(scans, "building", seed):
        assert len(read(survey)) == 600


def test_one_building_may_stand_on_another():
    assert len(read(Scans.join(buildings((0, 0), (0, 0), floors=(0, 1))))) == 600
