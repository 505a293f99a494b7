"""The rule that labels are judged by: scans that sound alike were taken near each other."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, at_most, codes, group_quantile, lengths
from radiotread.mapping.neighbours import Neighbours
from radiotread.mapping.training.grid import stacked

TAIL = 3.0  # degrees of freedom of the distance between neighbours
_MOST_RESIDUAL = 8.0
_BANDS = 14
_MOST_MEASURED = 25_000  # scans
_LEAST_M = 1.2
_COVERED_M, _COVERED_SHARE = 5.0, 0.7


@dataclass(frozen=True, eq=False)
class Labels:
    xy: Floats
    floor: Ints

    def __getitem__(self, rows: Ints) -> "Labels":
        return Labels(self.xy.take(rows, 0), self.floor.take(rows))

    def where(self, chosen: Bools, other: "Labels") -> "Labels":
        """These labels, but the other's where chosen."""
        return Labels(np.where(chosen[:, None], other.xy, self.xy), np.where(chosen, other.floor, self.floor))


def covered(claimed: Labels, others: Labels) -> bool:
    """Whether others surveyed most of where some labels claim to be. If not, those are bound to sound like the next
    floor, and must not be moved there."""
    away_m = KDTree(stacked(others.xy, others.floor)).query(stacked(claimed.xy, claimed.floor))[0]
    return bool(np.mean(away_m < _COVERED_M) > _COVERED_SHARE)


@dataclass(frozen=True, eq=False)
class Likeness:
    """How far apart scans usually are, and how often on another floor, at some values of their cosine."""

    cosine: Floats
    typical_m: Floats
    other_floor: Floats

    @classmethod
    def measured(cls, alike: Neighbours, labels: Labels, trust: Floats, share: float = 0.5) -> Self:
        """Learnt from the trusted labels. A `share` under one half allows for links to wrong ones."""
        rows = at_most(np.arange(len(trust)), _MOST_MEASURED)
        own, others, cosine = labels[rows], labels[alike.rows[rows]], alike.cosine[rows]
        sound = (cosine > 0) & (trust[alike.rows[rows]] >= 0.5) & (trust[rows, None] >= 0.5)
        if not sound.any():
            return cls(np.ones(1), np.array([1e3]), np.array([0.5]))
        cosine, apart_m = cosine[sound], lengths(others.xy - own.xy[:, None])[sound]
        bands = int(np.clip(len(cosine) // 100, 1, _BANDS))
        # Narrow bands at both ends: distance grows fastest at one, and the other decides what is close.
        band = codes(np.quantile(cosine, np.sin(np.arange(1, bands) / bands * np.pi / 2) ** 2).searchsorted(cosine))
        size = np.bincount(band)
        typical_m = group_quantile(band, apart_m, len(size), share)
        near = apart_m <= 2 * typical_m[band] + _LEAST_M
        crossed = (others.floor != own.floor[:, None])[sound] & near
        other_floor = (np.bincount(band, crossed) + 0.5) / (np.bincount(band, near) + 1)
        return cls(np.bincount(band, cosine) / size, typical_m, other_floor.clip(0.003, 0.5))

    def scale_m(self, cosine: Floats) -> Floats:
        less_alike = np.maximum(self.cosine[0] / np.maximum(cosine, 0.01), 1)
        scale_m: Floats = np.hypot(np.interp(cosine, self.cosine, self.typical_m) / 1.3, _LEAST_M) * less_alike**2
        return scale_m

    def links(self, alike: Neighbours) -> "Links":
        other_floor = np.interp(alike.cosine, self.cosine, self.other_floor)
        return Links(alike.rows, alike.cosine > 0, self.scale_m(alike.cosine), other_floor)


@dataclass(frozen=True, eq=False)
class Links:
    """Each scan's neighbours, with how far away each should be and its chance of being on another floor."""

    rows: Ints
    present: Bools
    scale_m: Floats
    other_floor: Floats

    def __getitem__(self, rows: Ints) -> "Links":
        return Links(self.rows[rows], self.present[rows], self.scale_m[rows], self.other_floor[rows])

    def density(self, miss: Floats, storeys: Ints) -> Floats:
        """Of each link spanning that much: Student's t in the plane, times the chance of the floors between."""
        variance = self.scale_m**2
        spanned = (miss[..., 0] ** 2 + miss[..., 1] ** 2) / variance
        planar = (1 + spanned / TAIL) ** (-TAIL / 2 - 1) / (2 * np.pi * variance)
        vertical = np.where(storeys == 0, 1 - self.other_floor, self.other_floor / 2 / np.maximum(storeys**2, 1))
        density: Floats = planar * vertical
        return density

    @property
    def ideal_density(self) -> Floats:
        return self.density(np.zeros(2), np.zeros(1, int))

    def density_between(self, own: Labels, others: Labels) -> Floats:
        """With each scan at its own label, and its neighbours at the others."""
        return self.density(others.xy - own.xy[:, None], others.floor - own.floor[:, None])

    def votes(self, trust: Floats) -> Floats:
        """Each link's share of its scan's say: more for trusted labels and close likeness."""
        rank = np.arange(1, self.rows.shape[1] + 1)
        votes = self.present * trust[self.rows] / (np.square(self.scale_m**2) * rank)
        shares: Floats = votes / (votes.sum(1, keepdims=True) + 1e-300)
        return shares

    def support(self, claimed: Labels, labels: Labels, trust: Floats) -> Floats:
        """The density, at each scan's claimed label, of where its neighbours are."""
        support: Floats = (self.votes(trust) * self.density_between(claimed, labels[self.rows])).sum(1)
        return support

    def residual(self, labels: Labels, trust: Floats) -> Floats:
        """The log-likelihood that each label loses by lying where it does, and not on its neighbours."""
        lost = np.log(self.ideal_density / (self.density_between(labels, labels[self.rows]) + 1e-30))
        residual: Floats = (self.votes(trust) * np.minimum(lost, _MOST_RESIDUAL)).sum(1)
        return residual
