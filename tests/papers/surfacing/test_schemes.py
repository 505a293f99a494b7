from dataclasses import replace

import numpy as np
import pytest
import shapely

from radiotread.core.arrays import lengths
from radiotread.core.methods import Method
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.venue import Floor, Venue
from radiotread.papers.surfacing.polynomials import cell_centres
from radiotread.papers.surfacing.schemes import fit_polynomials
from radiotread.simulation import WIFI, Building, Layout, survey, swapped

UNIT = np.array([[-1.0, -1], [1, 1]])
SCHEMES = ("swsample", "fgrid", "sgrid", "sraw", "scluster")
METHODS = {name: Method.of(name) for name in (*SCHEMES, *(f"{scheme}:printed" for scheme in SCHEMES))}
BUILDING = Building.random(Layout(12, 15, 2), emitters_per_floor=40, radio=replace(WIFI, missed=0))
SURVEY, TEST = survey(BUILDING, 2000), survey(BUILDING, 200, seed=1)


def learnt(method, xy, dbm, room):
    scans = Scans.of(Readings.from_dense(np.array(dbm, float)[:, None]), ["a"], xy=xy)
    return METHODS[f"{method}:printed"](scans, Venue((Floor(0, rooms={"room": room}),)), 0)


def mean_error(result):
    return lengths(result.model.estimate(TEST.readings).xy - TEST.xy).mean()


def test_weights_count_squared():
    constant = fit_polynomials(UNIT, np.zeros((2, 2)), np.array([[-60], [-70]]), np.array([1, 0.5]), (1, 1))
    assert constant.coefficients.ravel() == pytest.approx([-62])


def test_a_line_is_recovered():
    line = fit_polynomials(UNIT, np.array([[-1, 0], [0, 0], [1, 0]]), np.array([[-70], [-60], [-50]]), terms=(2, 1))
    assert line.coefficients.ravel() == pytest.approx([-60, 10])


def test_the_subarea_fingerprint_is_the_mean_over_cells_not_samples():
    room = shapely.box(0, 0, 4, 2)
    xy = np.random.default_rng(0).uniform(0, (1, 2), (30, 2))
    assert learnt("sraw", xy, -40 - 2 * xy[:, 0], room).model.parts[0].fingerprint_dbm == pytest.approx([-44], abs=1e-3)


@pytest.mark.parametrize(("method", "place"), [("fgrid", [0.5, 0.5]), ("sgrid", [0.5, 0.5]), ("scluster", [0.4, 0.3])])
def test_baselines_merge_two_samples_in_one_cell(method, place):
    samples = [[0.2, 0.2], [0.6, 0.4]], [-60, -70], shapely.box(0, 0, 1, 1)
    xy, _, dbm = learnt(method, *samples).model.surface(0)
    through_that_point = fit_polynomials(np.array([[0, 0], [1, 1]]), np.array([place]), np.array([[-65]]))
    assert xy.tolist() == [[0.5, 0.5]]
    assert dbm == pytest.approx(through_that_point.at(xy)[0])


def test_a_stray_label_is_counted_and_has_no_reliability():
    room = shapely.box(0, 0, 4, 4)
    result = learnt("sraw", [*cell_centres(room), [5, 1], [50, 1]], [-60] * 18, room)
    assert result.reliability.tolist() == [1] * 17 + [0]
    assert result.xy[-2:].tolist() == [[4, 1], [50, 1]]
    assert result.settings["samples_outside_rooms"] == 1


@pytest.mark.parametrize("method", METHODS)
def test_each_method_locates_in_a_simulated_building(method):
    assert mean_error(METHODS[method](SURVEY, BUILDING.venue, 0)) < 2  # guessing the middle gives 5.2 m


@pytest.mark.parametrize("method", METHODS)
def test_far_coordinates_change_nothing(method):
    near, far = (
        METHODS[method](replace(SURVEY, xy=SURVEY.xy + offset), Venue(), 0).model.estimate(TEST.readings).xy - offset
        for offset in (0, 500_000)
    )
    assert far == pytest.approx(near, abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_one_sample_is_enough_to_answer(method):
    found = METHODS[method](SURVEY[:1], Venue(), 0).model.estimate(SURVEY[:1].readings)
    assert lengths(found.xy - SURVEY.xy[:1])[0] < 1


@pytest.mark.parametrize("rules", ["", ":printed"])
def test_swsample_recovers_a_planted_surface_that_swapped_labels_flatten(rules):
    room = shapely.box(0, 0, 4, 4)
    xy = cell_centres(room).repeat(30, 0)
    noisy = swapped(Scans.of(Readings.from_dense(-40 - 8 * xy), ["a", "b"], xy=xy), 0.3)
    wrong = (noisy.xy != xy).any(1)
    weighted, raw = (
        METHODS[name + rules](noisy, Venue((Floor(0, rooms={"room": room}),)), 0) for name in ("swsample", "sraw")
    )
    truth = -40 - 8 * cell_centres(room)[:, 0]
    assert weighted.reliability[wrong].max() < 0.2
    assert weighted.reliability[~wrong].min() == 1
    assert np.abs(weighted.model.surface(0)[2] - truth).max() < 0.1
    assert np.abs(raw.model.surface(0)[2] - truth).max() > 2


def test_the_ridge_flattens_a_line():
    samples = np.array([[-1, 0], [0, 0], [1, 0]]), np.array([[-70], [-60], [-50]])
    assert fit_polynomials(UNIT, *samples, terms=(2, 1), ridge=0.5).coefficients.ravel() == pytest.approx([-60, 8])


def test_a_room_surveyed_along_one_wall_is_searched_near_it_and_has_no_wild_surface():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, (10, 1), (60, 2))
    scans = Scans.of(Readings.from_dense(-50 - 2 * xy[:, :1] + rng.normal(0, 4, (60, 1))), ["a"], xy=xy)
    venue = Venue((Floor(0, rooms={"room": shapely.box(0, 0, 10, 10)}),))
    (cells, _, dbm), (_, _, printed) = (METHODS[m](scans, venue, 0).model.surface(0) for m in ("sraw", "sraw:printed"))
    assert cells[:, 1].max() < 4
    assert np.abs(dbm + 50 + 2 * cells[:, 0]).max() < 10 < np.abs(printed + 60).max() / 10


def test_the_repairs_find_the_right_part_of_a_large_building():
    building = Building.random(Layout(90, 30, 12), floors=3, emitters_per_floor=25)
    known, test = survey(building, 1500), survey(building, 200, seed=1)
    repaired, printed = (METHODS[m](known, Venue(), 0).model.estimate(test.readings) for m in ("sraw", "sraw:printed"))
    assert lengths(repaired.xy - test.xy).mean() < min(4, 0.5 * lengths(printed.xy - test.xy).mean())
    assert (repaired.floor == test.floor).mean() > 0.95
