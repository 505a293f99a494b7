"""The pose graph: where each scan was taken, from all the evidence at once. See docs/method.md."""

from dataclasses import dataclass, replace

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.venue import Venue
from radiotread.mapping.graph.alignment import loosely_solved, north, similarity
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.factors import Graph
from radiotread.mapping.graph.floors import floors
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.graph.solver import Factors, NormalEquations, solved
from radiotread.mapping.graph.ties import overlaid, untied
from radiotread.mapping.graph.walkable import SEARCH_M, Walkable

INFLATION, INFLATION_LABELS = 3.0, 4  # closures err together, by a factor that is worth this many labels' evidence
PLAN_M = 15.0  # how well a plan alone places one stretch
_ROUNDS, _DRAWS = 4, 8


@dataclass(frozen=True, eq=False)
class Placement:
    """Of each node. `deviation_m` is the standard deviation on one axis, which is 0 for a node that was held."""

    xy: Floats
    floor: Ints
    deviation_m: Floats
    transform: complex  # what all steps were multiplied by, to agree with the rest
    wrong: Bools  # for each fix: whether it was set aside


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
    fixed, closures, size = fixed or Fixed.none(), closures or Closures.none(), len(nodes)
    floor = floors(nodes, fixed, closures)
    graph, wrong = Graph.of(nodes, floor, fixed, closures), np.zeros(len(fixed.node), bool)
    transform = 1 + 0j if knows_north else north(graph)
    estimate = loosely_solved(graph.transformed(transform))
    if len(closures.one) and nodes.free.all():  # only the marks can say how large the shape is
        correction, wrong = similarity(estimate[fixed.node], graph.factors[0].target, fixed.floor)
        if wrong.any():
            found = placed(nodes, fixed.where(~wrong), closures, venue, knows_north=knows_north, draws=draws)
            wrong[~wrong] = found.wrong
            return replace(found, wrong=wrong)
        transform *= correction
    graph = graph.transformed(transform)
    free, factors = graph.free, [some.given(graph.start, graph.free) for some in graph.factors]
    estimate[free] = solved(factors, estimate[free], _ROUNDS)

    if plan := Walkable.of(venue or Venue(), nodes, floor, estimate[:size] + graph.origin):
        for search_m in SEARCH_M:
            target = estimate[plan.node] + plan.shifts(estimate[:size] + graph.origin, search_m)
            pull = Factors.of(len(estimate), [(plan.node, 1.0)], target, search_m, plan.share).given(graph.start, free)
            estimate[free] = solved([*factors, pull], estimate[free], 1)
        factors.append(replace(pull, deviation=np.full(len(pull.target), PLAN_M)))
    deviation_m, position = np.zeros(len(estimate)), estimate[:size] + graph.origin
    if draws:
        deviation_m[free] = _deviation(factors, estimate[free], len(fixed.node), draws)
    xy = np.where(nodes.free[:, None], np.column_stack([position.real, position.imag]), nodes.scans.xy)
    return Placement(xy, floor, deviation_m[:size], transform, wrong)


def placed_if_tied(
    nodes: Nodes, fixed: Fixed, closures: Closures, venue: Venue, *, knows_north: bool
) -> tuple[Placement, Bools]:
    """Also, the free nodes that could not be placed. The others are placed as if those were not there."""
    lost = untied(nodes, fixed, closures)
    while True:
        closures = closures.where(~lost[closures.one] & ~lost[closures.other])
        found = placed(nodes, fixed, closures, venue, knows_north=knows_north)
        if not (more := overlaid(nodes, fixed, closures, found.xy, found.floor) & ~lost).any():
            return found, lost
        lost |= more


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
