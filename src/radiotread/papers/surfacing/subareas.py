"""Positioning in two steps: choose a subarea (eq. 16), then search it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from radiotread.core.arrays import Floats, Ints, batches, lengths, members, offsets_of
from radiotread.core.model import Estimates, Model
from radiotread.core.readings import Readings
from radiotread.core.stored import LARGEST, indexes, stored
from radiotread.papers.surfacing.polynomials import Surfaces, bounds_m2
from radiotread.papers.wknn.neighbours import Neighbours, above_unheard

_SEARCHED = 5  # subareas
_SHARPNESS = 4
_BATCH = 1024
_MOST_M2 = 2e7


@stored
@dataclass(frozen=True, eq=False)
class Subarea:
    """The emitters heard in it, with the fingerprint (eq. 15) and the weight rho^sub of each, and its own model."""

    emitters: Annotated[Ints, "emitters"]
    fingerprint_dbm: Annotated[Floats, "emitters"]
    weight: Annotated[Floats, "emitters"]
    inside: Surfaces | Neighbours


@dataclass(frozen=True, eq=False)
class Subareas(Model):
    parts: tuple[Subarea, ...]
    emitter_count: int
    unheard_dbm: float
    printed: bool = True

    def estimate(self, readings: Readings) -> Estimates:
        """As printed, the nearest subarea is searched. Else the nearest few are, and their answers are averaged."""
        count = min(1 if self.printed else _SEARCHED, len(self.parts))
        chosen = np.empty((len(readings), count), int)
        for batch in batches(len(readings), _BATCH):
            distances = self.distances(readings[batch])
            nearest = distances.argsort(1, kind="stable")[:, :count]
            chosen[batch] = np.where(np.isfinite(np.take_along_axis(distances, nearest, 1)), nearest, -1)
        found, cost = Estimates.blank(chosen.size), np.full(chosen.size, np.inf)
        for searches in members(chosen.ravel()):
            if (part := chosen.flat[searches[0]]) >= 0:
                own, cost[searches] = self.parts[part].inside.search(readings[searches // count])
                found.fill(searches, own)
        return found if self.printed else _averaged(found, cost.reshape(-1, count))

    def distances(self, readings: Readings) -> Floats:
        """For each scan and subarea; infinite where they share no emitter.

        Eq. 16 is √(Σ rho²·(f - t)²) / m over the m shared emitters. That favours subareas with many emitters, and lets
        one lucky emitter win, so the repaired distance is √(Σ (f - t)²) over the emitters of either.
        """
        scans = above_unheard(readings, self.emitter_count, self.unheard_dbm)
        heard = csr_array((np.ones(scans.nnz), scans.indices, scans.indptr), scans.shape)
        known, weight, once, twice = self._terms
        # The square is expanded, so that sparse products do all the sums.
        shared, products = (heard @ known).toarray(), 2 * (scans @ once).toarray()
        if self.printed:
            distances = np.sqrt(((heard @ twice + scans.power(2) @ weight).toarray() - products).clip(0)) / shared.clip(
                1
            )
        else:
            distances = np.sqrt((twice.sum(0) + scans.power(2).sum(1)[:, None] - products).clip(0))
        return np.where(shared > 0, distances, np.inf)

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        xy, floor, dbm = map(np.concatenate, zip(*(part.inside.surface(emitter) for part in self.parts), strict=True))
        return xy, floor, dbm

    def suits(self, emitter_count: int) -> bool:
        return self.emitter_count == emitter_count

    @cached_property
    def _terms(self) -> list[csr_array]:
        """(emitters, subareas) matrices of 1, rho², rho²·f and rho²·f², with f in dB above the unheard value."""
        emitters = np.concatenate([part.emitters for part in self.parts])
        offsets = offsets_of(np.array([len(part.emitters) for part in self.parts]))
        weight = np.concatenate([part.weight for part in self.parts]) ** 2
        level = np.concatenate([part.fingerprint_dbm for part in self.parts]) - self.unheard_dbm
        return [
            csr_array((values, emitters, offsets), (len(self.parts), self.emitter_count)).T.tocsr()
            for values in (np.ones(len(weight)), weight, weight * level, weight * level**2)
        ]

    def invariants(self) -> Iterator[bool]:
        yield len(self.parts) > 0 and all(indexes(part.emitters, self.emitter_count) for part in self.parts)
        yield all(part.inside.suits(self.emitter_count) for part in self.parts)
        yield sum(bounds_m2(part.inside.shape) for part in self.parts if isinstance(part.inside, Surfaces)) < _MOST_M2


def _averaged(found: Estimates, cost: Floats) -> Estimates:
    """The mean of each scan's answers on the floor of the best, weighted by 1 / cost⁴. `cost` is (scans, searches)."""
    xy, floor = found.xy.reshape(*cost.shape, 2), found.floor.reshape(cost.shape)
    cost = np.where(np.isnan(xy[..., 0]), LARGEST, cost + 1)
    best = found[np.arange(len(cost)) * cost.shape[1] + cost.argmin(1)]
    odds = (cost.min(1, keepdims=True) / cost) ** _SHARPNESS
    weight = odds * (floor == best.floor[:, None])
    away = np.nan_to_num(xy - best.xy[:, None])
    shift = np.einsum("si,sij->sj", weight / weight.sum(1, keepdims=True), away)
    spread_m = np.sqrt(np.average(lengths(away - shift[:, None]) ** 2, 1, odds))
    return Estimates.at(best.xy + shift, best.floor, floor_probability=weight.sum(1) / odds.sum(1), spread_m=spread_m)
