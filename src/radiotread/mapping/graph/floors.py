"""Each free node's floor, spread from those that are known along walks and loop closures."""

import numpy as np

from radiotread.core.arrays import Ints
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.graph.solver import Factors, NormalEquations
from radiotread.mapping.graph.ties import untied

STAY_S = 300.0  # how long a device usually stays on a floor
SHARPNESS = 3.0  # the floor above sounds alike too, so only the closest matches have much say
LABEL_WEIGHT = 100.0  # at a deviation of 1 m, against a usual closure's 1


def floors(nodes: Nodes, fixed: Fixed, closures: Closures) -> Ints:
    """Label propagation (Zhu, Ghahramani and Lafferty, 2003). The belief b in a floor minimises Σ w · (bᵢ - bⱼ)², with

    w = STAY / gap / (1 + (gap / STAY)²)       for a device's successive scans, on one walk or two
    w = (the scan's least strangeness / strangeness²)³      for a closure
    """
    before, after = map(np.concatenate, zip(nodes.successive, nodes.resumed, strict=True))
    floor = _spread(nodes, fixed, closures, before, after)
    # The time between two walks may not put one on a floor where nothing sounds like it.
    if len(nodes.resumed[0]) and (stray := untied(nodes, fixed, closures.within(floor))).any():
        floor[stray] = _spread(nodes, fixed, closures, *nodes.successive)[stray]
    return floor


def _spread(nodes: Nodes, fixed: Fixed, closures: Closures, before: Ints, after: Ints) -> Ints:
    size, free, floor = len(nodes), nodes.free, nodes.scans.floor.copy()
    ends = np.array([np.append(before, closures.one), np.append(after, closures.other)])
    levels = np.union1d(fixed.floor, floor[ends[~free[ends] & free[ends[::-1]]]])
    if len(levels) < 2:
        floor[free] = levels.sum()
        return floor
    gap = ((nodes.scans.time_ms[after] - nodes.scans.time_ms[before]) / 1000 + 0.1) / STAY_S
    least = np.full(size, np.inf)
    np.minimum.at(least, closures.one, strangeness := closures.strangeness.clip(0.5))
    alike = (least[closures.one] / strangeness**2) ** SHARPNESS
    labels = Factors.of(size, [(fixed.node, 1.0)], 0, fixed.deviation_m, LABEL_WEIGHT * fixed.share)
    links = [
        Factors.of(size, [(before, 1.0), (after, -1.0)], 0, 1, 1 / gap / (1 + gap**2)),
        Factors.of(size, [(closures.one, 1.0), (closures.other, -1.0)], 0, 1, alike, chain=False),
    ]
    equations = NormalEquations([some.given(np.zeros(size), free) for some in (labels, *links)], None)
    beliefs = []
    for level in levels:
        targets = [fixed.floor == level, *(some.given(1.0 * (floor == level), free).target for some in links)]
        beliefs.append(equations.solved(np.zeros(free.sum()), np.concatenate(targets)))
    floor[free] = levels[np.argmax(beliefs, 0)]
    return floor
