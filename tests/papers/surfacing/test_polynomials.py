import numpy as np
import pytest
import shapely

from radiotread.core.readings import Readings
from radiotread.papers.surfacing.polynomials import Polynomials, Surfaces, cell_centres
from radiotread.papers.surfacing.schemes import fit_polynomials

BOX = np.array([[0.0, 0], [10, 8]])
ROOM = shapely.box(*BOX.ravel())
GRID = cell_centres(ROOM)


def ramps(shape=ROOM):
    return Surfaces(shape, 2, np.array([1, 3]), fit_polynomials(BOX, GRID, -40 - 2 * GRID), np.full(2, 0.5), -90.0)


def test_cost_and_gradient_of_x_squared_y():
    surface = fit_polynomials(BOX, GRID, GRID[:, :1] ** 2 * GRID[:, 1:])
    at = np.array([[2.0, 3]]), np.array([[10.0]]), np.ones((1, 1))
    assert surface.cost(*at) == pytest.approx([4])
    assert surface.gradient(*at)[0] == pytest.approx([48, 16])


def test_search_finds_where_two_ramps_meet_and_ignores_other_emitters():
    found = ramps().estimate(Readings.from_dense(np.array([[-30, -46, np.nan, -48, -30]])))
    assert found.xy[0] == pytest.approx([3, 4], abs=0.02)
    assert found.floor.tolist() == [2]


def test_an_unheard_emitter_does_not_pull_the_search():
    x, y = ramps().estimate(Readings.from_dense(np.array([[np.nan, -46.4]]))).xy[0]
    assert x == pytest.approx(3.2, abs=0.02)
    assert y < 7  # silence read as -90 dBm would lead to the north wall


def test_descent_never_climbs_nor_leaves_the_subarea():
    rng, shape = np.random.default_rng(0), ROOM - shapely.box(4, 3, 10, 8)
    polynomials = Polynomials(BOX, rng.normal(0, 10, (3, 3, 5)))
    start = cell_centres(shape)
    scans = rng.normal(0, 20, (len(start), 5)), np.ones((len(start), 5))
    end = Surfaces(shape, 0, np.arange(5), polynomials, np.ones(5), -90.0).descend(start, *scans)
    assert shapely.intersects_xy(shape, end).all()
    assert (polynomials.cost(end, *scans) < polynomials.cost(start, *scans)).all()


def test_a_shape_thinner_than_a_cell_still_has_one():
    sliver = shapely.box(0, 0, 5, 0.2)
    assert shapely.contains_xy(sliver, cell_centres(sliver)).tolist() == [True]


def test_surface_is_given_only_for_modelled_emitters():
    xy, floor, dbm = ramps().surface(3)
    assert dbm == pytest.approx(-40 - 2 * xy[:, 1])
    assert floor.tolist() == [2] * 80
    assert [len(column) for column in ramps().surface(2)] == [0, 0, 0]
