"""Laying the shape that the walks make on the building: which way is north, how long a step is, which marks hold."""

from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes
from radiotread.mapping.graph.factors import GAIT_DEVIATION, Graph
from radiotread.mapping.graph.solver import Factors, NormalEquations, solved

LOOSE_M = 30.0  # labels this soft bend no walks
WRONG_M, WRONG_TIMES = 20.0, 5.0  # the least miss of a wrong mark, outright and over the median
LEAST_MARKS = 4  # on a floor, for the others to outvote one
_ROUNDS = 20


def loosely_solved(graph: Graph) -> Floats:
    """All the unknowns, with labels that shift the walks and do not bend them."""
    estimate = graph.start.copy()
    factors = [some.given(graph.start, graph.free) for some in _loosened(graph)]
    estimate[graph.free] = NormalEquations(factors, None).solved(graph.start[graph.free])
    return estimate


def north(graph: Graph) -> complex:
    """The rotation of all steps that costs least, which points along Σ precision · conj(a) · b.

    Here a is each factor's value in the shape that the steps make by themselves, and b what it should be.
    """
    factors, common = _loosened(graph), np.arange(len(graph.start)) == len(graph.start) - 1
    shape, held = common + 0j, np.where(graph.free | common, 0, graph.start)
    alone = [replace(some, target=0 * some.target).given(shape, graph.free) for some in factors]
    shape[graph.free] = NormalEquations(alone, None).solved(graph.start[graph.free], tolerance=1e-5)
    torque = sum(np.vdot(own.terms @ shape, own.precision(None) * (own.target - own.terms @ held)) for own in factors)
    return complex(np.exp(1j * np.angle(torque)))


def similarity(shape: Floats, marks: Floats, floor: Ints) -> tuple[complex, Bools]:
    """The s in mark ≈ s · shape + t(floor), by a robust Procrustes fit with a prior about 1; and the wrong marks."""
    floor, first = 1 + codes(floor), np.zeros(len(floor), int)
    estimate = np.append(1, np.zeros(floor.max())) + 0j
    prior = Factors.of(len(estimate), [(first[:1], 1.0)], 1, GAIT_DEVIATION)
    for _ in range(_ROUNDS):
        miss_m = np.abs(estimate[0] * shape + estimate[floor] - marks)
        usual_m = max(float(np.median(miss_m)), 1.0)
        pairs = Factors.of(len(estimate), [(first, shape), (floor, 1.0)], marks, usual_m, tail=1)
        estimate = solved([pairs, prior], estimate, 1)
    wrong = (miss_m > max(WRONG_M, WRONG_TIMES * usual_m)) & (np.bincount(floor)[floor] >= LEAST_MARKS)
    # A change that moves the marks less than they miss by is more often the shape's own error.
    change, tolerated = np.log(estimate[0]), np.mean(miss_m[~wrong]) / (marks[~wrong].std() + 1)
    return complex(np.exp(change * max(0, 1 - tolerated / (abs(change) + 1e-9)))), wrong


def _loosened(graph: Graph) -> list[Factors]:
    labels, *others = graph.factors
    return [replace(labels, deviation=labels.deviation + LOOSE_M), *others]
