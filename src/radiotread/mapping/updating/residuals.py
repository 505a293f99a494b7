"""How each emitter is heard now, against how the map's samples heard it in the same places."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from radiotread.core.arrays import Bools, Floats, Ints, codes, distinct, firsts, group_quantile
from radiotread.core.readings import Readings
from radiotread.mapping.training.offsets import LOUD_DB

FAINT_QUANTILE = 0.1  # of a device's readings: whether weaker ones appear at all is chance
TELLING_DB = 6.0  # above that, heard or expected, for a reading to count
VOTE_READINGS = 3  # that make a whole vote


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each (scan, emitter) that is heard or expected loudly enough to tell. Levels are dB above faint, or 0."""

    emitter: Ints
    voter: Ints
    contributor: Ints
    place: Ints  # the group of old samples that it is mostly compared with
    heard: Floats
    expected: Floats

    @classmethod
    def of(
        cls, new: Readings, old: Readings, reference: Any, voter: Ints, contributor: Ints, place: Ints, emitters: int
    ) -> Self:
        """`reference` is a (new, old) matrix whose rows sum to 1. The new readings are without their offsets."""
        own_dbm = group_quantile(contributor[new.row], new.rss_dbm, contributor.max() + 1, FAINT_QUANTILE)
        faint_dbm = np.fmax(own_dbm, old_dbm := np.quantile(old.rss_dbm, FAINT_QUANTILE))[contributor]
        heard = new.matrix(np.maximum(new.rss_dbm - new.spread(faint_dbm), 0), emitters)
        both = (heard + 1j * (reference @ old.matrix(np.maximum(old.rss_dbm - old_dbm, 0), emitters))).tocoo()
        expected = np.maximum(both.data.imag - (faint_dbm - old_dbm)[both.row], 0)
        kept = np.maximum(both.data.real, expected) > TELLING_DB
        scan = both.row[kept]
        return cls(both.col[kept], voter[scan], contributor[scan], place[scan], both.data.real[kept], expected[kept])

    @cached_property
    def vote(self) -> Ints:
        """Number the (voter, emitter) pairs."""
        return codes(self.voter, self.emitter)

    @cached_property
    def weight(self) -> Floats:
        """A voter's readings of an emitter are near copies, so together they count for one at most."""
        weight: Floats = 1 / np.maximum(np.bincount(self.vote), VOTE_READINGS)[self.vote]
        return weight

    @cached_property
    def opinion(self) -> Ints:
        """Number the (contributor, emitter) pairs."""
        return codes(self.contributor, self.emitter)

    @cached_property
    def opinions(self) -> tuple[Ints, Ints, Floats]:
        """The contributor, the emitter and the votes of each."""
        first = firsts(self.opinion)
        return self.contributor[first], self.emitter[first], np.bincount(self.opinion, self.weight)

    def misfit(self, group: Ints, shift_db: Floats | float = 0.0, *, if_heard: bool = False) -> Floats:
        """logit(Σ(y - m)² / Σ(y² + m²)) in each group, for the levels y heard and m expected.

        Each m that is not silence may be shifted, and readings that are silent may be left out.
        """
        weight = self.weight * (self.heard > 0) if if_heard else self.weight
        expected = np.maximum(self.expected + shift_db * (self.expected > 0), 0)
        apart, product = (
            np.bincount(group, weight * terms) for terms in ((self.heard - expected) ** 2, self.heard * expected)
        )
        return np.log((apart + 1) / (2 * product + 0.01 * apart + 1e-3))

    def scatter_db(self, group: Ints) -> Floats:
        """The root mean square of y - m, where it was heard."""
        weight = self.weight * (self.heard > 0)
        squares = np.bincount(group, weight * (self.heard - self.expected) ** 2)
        return np.sqrt(squares / (np.bincount(group, weight) + 1e-9))

    def excess_db(self, group: Ints) -> Floats:
        """How much louder than expected, where it was both expected and heard."""
        weight = self.weight * (self.heard > 0) * (self.expected > 0)
        excess_db: Floats = np.bincount(group, weight * (self.heard - self.expected)) / (
            np.bincount(group, weight) + 1e-9
        )
        return excess_db


def reference_matrix(rows: Ints, weight: Floats, size: int) -> Any:
    """From the (scans, count) rows among `size` that each scan is compared with, and their weights."""
    share = weight / (weight.sum(1, keepdims=True) + 1e-30)
    return sparse.csr_array((share.ravel(), rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1]), (len(rows), size))


def offsets_db(new: Readings, old: Readings, reference: Any, device: Ints, stable: Bools) -> Floats:
    """How much higher than the map each device reads, by the stable emitters that are among the loudest in both."""
    new, old = (own.where(stable[own.emitter]) for own in (new, old))
    level, presence = (
        reference @ old.matrix(values, len(stable)) for values in (old.rss_dbm, np.ones_like(old.rss_dbm))
    )
    if not len(new.emitter):
        return np.zeros(device.max() + 1)
    present = presence[new.row, new.emitter]
    expected_dbm = level[new.row, new.emitter] / np.maximum(present, 1e-9)
    mean_dbm = np.where(present > 0.9, new.rss_dbm + expected_dbm, -1e3)
    loud = (present > 0.9) & (mean_dbm > new.spread(new.reduce(np.maximum, mean_dbm)) - 2 * LOUD_DB)
    return np.nan_to_num(group_quantile(device[new.row[loud]], (new.rss_dbm - expected_dbm)[loud], device.max() + 1))


def hearers(emitter: Ints, party: Ints, emitters: int) -> Ints:
    """How many parties heard each emitter, from the emitter and the party of each reading."""
    return np.bincount(distinct(party * emitters + emitter) % emitters, minlength=emitters)
