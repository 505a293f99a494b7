"""Finding wrong labels, and what they should have been."""

from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, group_quantile, lengths
from radiotread.core.scans import Scans
from radiotread.mapping.neighbours import Neighbours, nearest_neighbours
from radiotread.mapping.repair.links import Labels, Likeness
from radiotread.mapping.repair.paths import Paths
from radiotread.mapping.repair.shifts import unshifted
from radiotread.mapping.validation.splits import walks

_SHIFTED_WEIGHT = 0.5
_ASTRAY, _ASTRAY_TIMES = 3.5, 6.0  # the least residual of a stretch, outright and over the usual
_TOLERATED_M = 5.0  # a label that had to move this far is half reliable


@dataclass(frozen=True, eq=False)
class Repair:
    labels: Labels
    weight: Floats  # of the repaired label
    reliability: Floats  # of the given one


def repair(survey: Scans) -> Repair:
    """Mend each kind of error in turn: along paths, scattered, then for whole devices, walks and stretches."""
    given = Labels(survey.xy, survey.floor)
    every, walk, device = np.arange(len(survey)), walks(survey), codes(survey.device)
    parties = [every, np.where(walk < 0, -1 - every, walk), device]
    anyone, other_walks, other_devices = nearest_neighbours(survey.readings, len(survey.emitters), parties)

    paths = Paths.of(walk, survey.time_ms)
    labels = _along_paths(given, paths, anyone)
    trust = _trust(labels, anyone)
    weight = trust * (trust >= 0.5)
    for alike, unit in (other_devices, device), (other_walks, walk):
        labels, moved = unshifted(alike, labels, trust, unit)
        weight *= np.where(moved, _SHIFTED_WEIGHT, 1)
    residual = Likeness.measured(other_walks, labels, trust).links(other_walks).residual(labels, trust)
    astray = _astray(residual, paths, device) & (len(np.unique(parties[1])) > 2)
    weight[astray] = 0
    if (weight > 0).mean() < 1 / 3:
        # With most labels against most others, nothing says which are right.
        return Repair(given, np.ones(len(every)), np.full(len(every), 0.5))

    links = Likeness.measured(anyone, labels, weight).links(anyone)
    rows = np.flatnonzero((weight == 0) & (links.votes(weight).sum(1) > 0))
    agreed, labels = links[rows].consensus(labels, weight), labels[every]
    labels.xy[rows], labels.floor[rows] = agreed.xy, agreed.floor
    moved_m = lengths(labels.xy - given.xy)
    reliability = trust * ~astray * (labels.floor == given.floor) / (1 + (moved_m / _TOLERATED_M) ** 4)
    return Repair(labels, weight, reliability)


def _along_paths(given: Labels, paths: Paths, alike: Neighbours) -> Labels:
    """Labels mended from their neighbours in time, if that brings neighbours together: times may be made up."""
    mended = Labels(*paths.mended(given.xy, given.floor))
    if mended.xy is given.xy:
        return given

    def scatter(labels: Labels) -> float:
        near, anywhere = (
            np.log1p(lengths(labels.xy[rows] - labels.xy[:, None]))[alike.cosine > 0].sum()
            for rows in (alike.rows, _strangers(alike))
        )
        return float(near - anywhere)

    if scatter(mended) >= scatter(given):
        return given
    trust = np.ones(len(given.xy))
    links = Likeness.measured(alike, mended, trust).links(alike)
    return given.where(20 * links.support(mended, mended, trust) >= links.support(given, mended, trust), mended)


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
