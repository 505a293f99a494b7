"""The pose graph against worked examples and a plain, dense reference."""

import numpy as np
import pytest
import shapely

from radiotread import Scans, Venue
from radiotread.core.readings import Readings
from radiotread.core.venue import Floor
from radiotread.mapping.graph import factors, placed
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.graph.solver import Factors, NormalEquations


def nodes_along(*paths, held=()):
    """A walk for each path of x + iy, with a scan a second. Some nodes are held where their path has them."""
    z, walk = np.concatenate(paths), np.arange(len(paths)).repeat([len(path) for path in paths])
    xy = np.where(np.isin(np.arange(len(z)), held)[:, None], np.column_stack([z.real, z.imag]), np.nan)
    scans = Scans.of(Readings.from_dense(np.empty((len(z), 0))), [], xy=xy, time_ms=1000.0 * np.arange(len(z)))
    return Nodes(scans, walk, z + 100j * walk)


def fixed_at(node, z, deviation_m=1.0):
    size = len(node)
    return Fixed(
        np.array(node),
        np.column_stack([np.real(z), np.imag(z)]),
        np.zeros(size, int),
        np.full(size, deviation_m),
        np.ones(size),
    )


def test_steps_are_laid_between_two_held_places():
    path = np.array([0, 3, 6, 6 + 4j, 6 + 8j])
    nodes = nodes_along(path, held=[0, 4])
    turned = Nodes(nodes.scans, nodes.walk, path * 1.1 * np.exp(0.1j))
    assert placed(turned).xy @ [1, 1j] == pytest.approx(path, abs=0.1)


def test_it_solves_the_stated_least_squares(monkeypatch):
    monkeypatch.setattr(factors, "FAR_TAIL", np.inf)
    rng = np.random.default_rng(0)
    paths = np.cumsum(rng.normal(0, 2, (3, 6)) + 1j * rng.normal(0, 2, (3, 6)), 1)
    nodes, fixed = nodes_along(*paths, held=[0]), fixed_at([8, 15], [4 + 1j, -3j])
    one, other, apart_m = np.array([2, 5, 9, 11]), np.array([7, 13, 14, 17]), np.array([1.0, 2, 3, 1])
    found = placed(nodes, fixed, Closures(one, other, np.ones(4), apart_m, np.ones(4)))

    rows = []

    def row(terms, target, deviation):
        line = np.zeros(22, complex)
        line[list(terms)], line[-1] = list(terms.values()), target
        rows.append(line / deviation)

    row({0: 1}, paths[0, 0], 1e-6)
    for node, xy in zip(fixed.node, fixed.xy, strict=True):
        row({node: 1}, complex(*xy), 1)
    for walk, path in enumerate(paths):
        row({18 + walk: 1}, 1, factors.TIED_GAIT_DEVIATION)
        for i, step in enumerate(np.diff(path), 6 * walk):
            row({i + 1: 1, i: -1, 18 + walk: -step}, 0, np.sqrt(factors.STEP_VARIANCE * abs(step) + factors.SWAY_M**2))
    for i, j, deviation in zip(one, other, apart_m, strict=True):
        row({i: 1, j: -1}, 0, deviation / np.sqrt(factors.CLOSURE_SHARE))
    system = np.array(rows)
    assert found.xy @ [1, 1j] == pytest.approx(np.linalg.lstsq(system[:, :-1], system[:, -1])[0][:18], abs=0.01)


def test_drawn_solutions_scatter_as_the_posterior_does():
    chain = Factors.of(5, [(np.arange(1, 5), 1.0), (np.arange(4), -1.0)], 0j, 2.0)
    equations = NormalEquations([Factors.of(5, [(np.array([0]), 1.0 + 0j)], 0j, 1.0), chain], None)
    drawn = [equations.solved(np.zeros(5, complex), noise) for noise in equations.noises(400)]
    assert np.mean(np.abs(drawn) ** 2, 0) == pytest.approx(1 + 4 * np.arange(5), rel=0.15)


def test_a_plan_draws_a_walk_into_the_corridor_of_its_shape():
    path = np.append(np.arange(20), 20 + 1j * np.arange(15))
    corridor = shapely.LineString(np.column_stack([path.real, path.imag])).buffer(1.2)
    nodes, rough = nodes_along(path), fixed_at([10], [path[10] + 5 - 4j], 10.0)
    assert np.abs(placed(nodes, rough).xy @ [1, 1j] - path).mean() > 6
    assert np.abs(placed(nodes, rough, venue=Venue((Floor(0, walkable=corridor),))).xy @ [1, 1j] - path).mean() < 1
