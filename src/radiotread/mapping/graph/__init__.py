"""The pose graph: where each scan was taken, from all the evidence at once. See docs/method.md."""

from dataclasses import dataclass, replace

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.venue import Venue
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.factors import Graph
from radiotread.mapping.graph.floors import floors
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.graph.solver import Factors, NormalEquations, solved
from radiotread.mapping.graph.walkable import SEARCH_M, Walkable

LOOSE_M = 30.0  # labels this soft bend no walks, so a wrong one stands out
INFLATION, INFLATION_LABELS = 3.0, 4  # closures err together, by a factor that is worth this many labels' evidence
_ROUNDS, _DRAWS = 5, 8


@dataclass(frozen=True, eq=False)
class Placement:
    """Of each node. `deviation_m` is the standard deviation on one axis, which is 0 for a node that was held."""

    xy: Floats
    floor: Ints
    deviation_m: Floats
    turn: float  # radians anticlockwise that the steps were turned by, to agree with the rest


def placed(
    nodes: Nodes,
    fixed: Fixed | None = None,
    closures: Closures | None = None,
    venue: Venue | None = None,
    *,
    knows_north: bool = True,
    draws: int = _DRAWS,
) -> Placement:
    """Every free node must be joined, by however long a chain of factors, to one that is held or fixed.

    The deviations come from so many `draws`, and are 0 without any.
    """
    fixed, closures = fixed or Fixed.none(), closures or Closures.none()
    floor = floors(nodes, fixed, closures)
    graph = Graph.of(nodes, floor, fixed, closures)
    turn = 0.0 if knows_north else _north(graph)
    graph = graph.turned(turn)
    factors = [some.given(graph.start, graph.free) for some in graph.factors]
    estimate = graph.start.copy()
    loose = NormalEquations(_loosened(factors), None).solved(graph.start[graph.free])
    estimate[graph.free] = solved(factors, loose, _ROUNDS)
    deviation_m = np.zeros(len(estimate))
    if draws:
        deviation_m[graph.free] = _deviation(factors, estimate[graph.free], len(fixed.node), draws)

    if plan := Walkable.of(venue or Venue(), nodes, floor, estimate[: len(nodes)] + graph.origin):
        for search_m in SEARCH_M:
            target = estimate[plan.node] + plan.shifts(estimate[: len(nodes)] + graph.origin, search_m)
            pull = Factors.of(len(estimate), [(plan.node, 1.0)], target, search_m, plan.share)
            estimate[graph.free] = solved([*factors, pull.given(graph.start, graph.free)], estimate[graph.free], 1)
    position = estimate[: len(nodes)] + graph.origin
    xy = np.where(nodes.free[:, None], np.column_stack([position.real, position.imag]), nodes.scans.xy)
    return Placement(xy, floor, deviation_m[: len(nodes)], turn)


def _loosened(factors: list[Factors]) -> list[Factors]:
    labels, *others = factors
    return [replace(labels, deviation=labels.deviation + LOOSE_M), *others]


def _north(graph: Graph) -> float:
    """The turn of all steps that costs least: arg Σ precision · conj(a) · b.

    Here a is each factor's value in the shape that the steps make by themselves, and b what it should be.
    """
    factors, common = _loosened(graph.factors), np.arange(len(graph.start)) == len(graph.start) - 1
    shape, held = common + 0j, np.where(graph.free | common, 0, graph.start)
    alone = [replace(some, target=0 * some.target).given(shape, graph.free) for some in factors]
    shape[graph.free] = NormalEquations(alone, None).solved(graph.start[graph.free], tolerance=1e-6)
    torques = (
        np.vdot(some.terms @ shape, some.precision(None) * (some.target - some.terms @ held)) for some in factors
    )
    return float(np.angle(sum(torques)))


def _deviation(factors: list[Factors], estimate: Floats, labels: int, draws: int) -> Floats:
    """The scatter of solutions under the factors' own noise (Papandreou and Yuille, 2010), times a variance factor:
    how much worse the labels fit than they do in those solutions (Förstner, 1979)."""
    equations = NormalEquations(factors, estimate)
    drawn = [(equations.solved(0 * estimate, noise), noise) for noise in equations.noises(draws)]
    expected = np.mean([equations.misfit(*draw)[:labels] for draw in drawn], 0).sum()
    found = equations.misfit(estimate, equations.target)[:labels].sum() / 2
    variance = (labels * found / max(expected, 1e-9) + INFLATION_LABELS * INFLATION**2) / (labels + INFLATION_LABELS)
    deviation: Floats = np.sqrt(max(variance, 1) * np.mean([np.abs(solution) ** 2 for solution, _ in drawn], 0))
    return deviation
