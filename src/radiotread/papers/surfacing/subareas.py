"""Positioning in two steps: choose a subarea (eq. 16), then search it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from radiotread.core.arrays import Floats, Ints, batches, members, offsets_of
from radiotread.core.model import Estimates, Model
from radiotread.core.readings import Readings
from radiotread.core.stored import indexes, stored
from radiotread.papers.surfacing.polynomials import Surfaces, bounds_m2
from radiotread.papers.wknn.neighbours import Neighbours, above_unheard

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

    def estimate(self, readings: Readings) -> Estimates:
        chosen = np.empty(len(readings), int)
        for batch in batches(len(readings), _BATCH):
            distances = self.distances(readings[batch])
            chosen[batch] = np.where(np.isfinite(distances).any(1), distances.argmin(1), -1)
        estimates = Estimates.blank(len(readings))
        for rows in members(chosen):
            if chosen[rows[0]] >= 0:
                estimates.fill(rows, self.parts[chosen[rows[0]]].inside.estimate(readings[rows]))
        return estimates

    def distances(self, readings: Readings) -> Floats:
        """Eq. 16 for each scan and subarea, over the emitters that they share; infinite where there are none."""
        scans = above_unheard(readings, self.emitter_count, self.unheard_dbm)
        heard = csr_array((np.ones(scans.nnz), scans.indices, scans.indptr), scans.shape)
        known, weight, once, twice = self._terms
        # Σ rho²·(f - t)², expanded so that sparse products do all the sums.
        squares = (heard @ twice - 2 * scans @ once + scans.power(2) @ weight).toarray().clip(0)
        shared = (heard @ known).toarray()
        return np.where(shared > 0, np.sqrt(squares) / shared.clip(1), np.inf)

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
