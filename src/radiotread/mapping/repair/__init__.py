"""Which labels the pose graph may believe: any can be wrong, alone or with its walk or its contributor."""

from dataclasses import dataclass, replace

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, group_quantile, lengths
from radiotread.mapping.graph import placed
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.factors import CLOSURE_SHARE
from radiotread.mapping.graph.nodes import Nodes
from radiotread.mapping.neighbours import Neighbours, nearest_neighbours
from radiotread.mapping.repair.contributors import realigned
from radiotread.mapping.repair.links import Labels, Likeness
from radiotread.mapping.repair.paths import Paths
from radiotread.mapping.repair.shifts import unshifted

PLACED_WEIGHT = 0.5  # of a sample that signals or steps placed, where a label has 1
_ASTRAY, _ASTRAY_TIMES = 3.5, 6.0  # the least residual of a stretch, outright and over the usual
_TOLERATED_M = 5.0  # a label that had to move this far is half reliable


@dataclass(frozen=True, eq=False)
class Repair:
    labels: Labels
    weight: Floats  # of the repaired label
    reliability: Floats  # of the given one


def repair(nodes: Nodes, held: Bools) -> Repair:
    """Of labelled scans of one radio. Those that are `held` stay as they are, and judge the others.

    Each kind of error is mended in turn: of whole contributors, along paths, scattered, of whole walks, of stretches.
    """
    survey, every = nodes.scans, np.arange(len(nodes))
    given, walk, device = Labels(survey.xy, survey.floor), nodes.walk, codes(survey.device)
    # Held labels were agreed before, so no newcomer outvotes them.
    contributor = codes(held, np.where(held, nodes.stretch, device))
    parties = [every, np.where(walk < 0, -1 - every, walk), contributor]
    anyone, other_walks, other_contributors = nearest_neighbours(survey.readings, len(survey.emitters), parties)

    paths = Paths.of(nodes)
    labels, outvoted = realigned(other_contributors, given, contributor)
    labels = _along_paths(nodes, paths, labels.where(held, given), anyone).where(held, given)
    trust = np.maximum(_trust(labels, anyone), held)
    labels, shifted = unshifted(other_walks, labels, trust, np.where(held, -1, walk))
    weight = trust * (trust >= 0.5) * np.where((outvoted | shifted) & ~held, PLACED_WEIGHT, 1)
    residual = Likeness.measured(other_walks, labels, trust).links(other_walks).residual(labels, trust)
    astray = _astray(residual, paths, device) & (len(np.unique(parties[1])) > 2) & ~held
    weight[astray] = 0
    if (weight > 0).mean() < 1 / 3 and not held.any():
        # With most labels against most others, nothing says which are right.
        return Repair(given, np.ones(len(every)), np.full(len(every), 0.5))

    labels = _replaced(nodes, labels, weight, anyone)
    moved_m = lengths(labels.xy - given.xy)
    reliability = trust * ~astray * (labels.floor == given.floor) / (1 + (moved_m / _TOLERATED_M) ** 4)
    return Repair(labels, weight, reliability)


def _along_paths(nodes: Nodes, paths: Paths, given: Labels, alike: Neighbours) -> Labels:
    """Labels mended from their neighbours in time, if that brings neighbours together: times may be made up."""
    mended = paths.mended(nodes.holding(given.xy, given.floor))

    def scatter(labels: Labels) -> float:
        near, anywhere = (
            np.log1p(lengths(labels.xy[rows] - labels.xy[:, None]))[alike.cosine > 0].sum()
            for rows in (alike.rows, _strangers(alike))
        )
        return float(near - anywhere)

    if (mended.xy == given.xy).all() or scatter(mended) >= scatter(given):
        return given
    trust = np.ones(len(given.xy))
    links = Likeness.measured(alike, mended, trust).links(alike)
    return given.where(20 * links.support(mended, mended, trust) >= links.support(given, mended, trust), mended)


def _replaced(nodes: Nodes, labels: Labels, weight: Floats, alike: Neighbours) -> Labels:
    """Labels of no weight are freed, and the pose graph places them by their walks and their trusted neighbours."""
    links = Likeness.measured(alike, labels, weight).links(alike)
    one, rank = np.nonzero((weight == 0)[:, None] & links.present & (weight[links.rows] > 0))
    if not len(one):
        return labels
    apart_m, free = links.scale_m[one, rank], np.isin(np.arange(len(nodes)), one)
    closures = Closures(
        one, links.rows[one, rank], apart_m / np.median(apart_m), apart_m, np.full(len(one), 1 / CLOSURE_SHARE)
    )
    # A scan without steps is better placed by its signals than by neighbours in time, which may be wrong with it.
    walk = np.where(nodes.stepped | ~free, nodes.walk, -1)
    freed = replace(nodes, walk=walk).holding(np.where(free[:, None], np.nan, labels.xy), labels.floor)
    found = placed(freed, closures=closures, draws=0)
    return Labels(found.xy, found.floor)


def _trust(labels: Labels, alike: Neighbours) -> Floats:
    """The chance that each label is right. A right one is near its neighbours; a wrong one is like anybody's."""
    trust = np.ones(len(labels.xy))
    low, high = np.quantile(labels.xy, [0.02, 0.98], axis=0)
    uniform = 1 / (np.prod(high - low + 20) * len(np.unique(labels.floor)))
    for round_ in range(8):
        links = Likeness.measured(alike, labels, trust, 0.5 if round_ else 0.3).links(alike)
        if round_ == 0:
            strangers = (labels[_strangers(alike, draw)] for draw in range(8))
            usual = np.mean([links.density_between(labels, others).mean(1) for others in strangers], 0)
            wrong = (usual + uniform) / 2
        honest = np.where((links.present & (trust[links.rows] > 0)).any(1), links.support(labels, labels, trust), 1)
        wrong_share = 0.1
        for _ in range(10):
            trust = 1 / (1 + wrong_share * wrong / ((1 - wrong_share) * honest + 1e-100))
            wrong_share = np.clip(1 - trust.mean(), 1e-3, 0.5)
    return trust


def _astray(residual: Floats, paths: Paths, device: Ints) -> Bools:
    """One scan can sound like somewhere else by chance, but not scan after scan, nor most of a device's."""
    usual = group_quantile(device, residual, device.max() + 1)[device]
    bar = np.where(usual > _ASTRAY, 0.7 * _ASTRAY, max(_ASTRAY, _ASTRAY_TIMES * float(np.median(residual))))
    astray: Bools = (residual > bar / 2) & (paths.mean(residual) > bar)
    return astray


def _strangers(alike: Neighbours, draw: int = 0) -> Ints:
    return np.random.default_rng(draw).integers(len(alike.rows), size=alike.rows.shape)
