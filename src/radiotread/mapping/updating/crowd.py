"""New data as sources (walks, or a device's loose scans) that are judged one by one."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, Texts, codes, firsts, members
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.mapping.screening import digests
from radiotread.mapping.updating.report import Batch, Source
from radiotread.mapping.validation.splits import walks
from radiotread.radio_map.memories import Memory

_VOTE_MS = 60_000


@dataclass(frozen=True, eq=False)
class Crowd:
    """`refusal` is "" for each scan that is still in play, and is filled in as the checks go."""

    scans: Scans
    source: Ints
    voter: Ints  # a walk has one vote, and loose scans one a minute
    motion: dict[str, Motion]
    digest: Ints
    refusal: Texts

    @classmethod
    def of(cls, scans: Scans, batch: Batch, memory: Memory) -> Self:
        named, timed = scans.walk_id != "", np.isfinite(scans.time_ms)
        source = codes(walks(scans), scans.device)
        minute = np.where(timed, np.nan_to_num(scans.time_ms) // _VOTE_MS, np.arange(len(scans)))
        motion = {walk.walk_id: walk.motion for walk in batch.walks}
        digest = digests(scans)
        crowd = cls(
            scans, source, codes(source, np.where(named, 0, minute)), motion, digest, np.full(len(scans), "", object)
        )
        crowd.refuse(scans.readings.counts == 0, "no usable reading")
        repeated = np.ones(len(scans), bool)
        repeated[firsts(digest)] = False
        known = np.isin(digest, memory.digests)
        # A scan of one or two readings can recur by chance, but not most of a walk.
        crowd.refuse(crowd.mostly(known) | (known & (scans.readings.counts >= 5)), "already learnt from")
        crowd.refuse(repeated & (crowd.mostly(repeated) | (scans.readings.counts >= 5)), "repeats other scans")
        return crowd

    @property
    def open(self) -> Bools:
        still: Bools = self.refusal == ""
        return still

    def refuse(self, rows: Ints | Bools, reason: str) -> None:
        self.refusal[rows] = np.where(self.refusal[rows] == "", reason, self.refusal[rows])

    def mostly(self, true: Bools) -> Bools:
        """For each scan, whether something is true of most open scans of its source."""
        most: Bools = (2 * np.bincount(self.source, true & self.open) > np.bincount(self.source, self.open))[
            self.source
        ]
        return most

    def in_time_order(self) -> list[Ints]:
        """The open rows of each source."""
        rows = np.flatnonzero(self.open)
        rows = rows[np.argsort(self.scans.time_ms[rows], kind="stable")]
        return [rows[group] for group in members(self.source[rows])]

    def reported(self) -> tuple[Source, ...]:
        def one(rows: Ints) -> Source:
            reasons = Counter(self.refusal[rows].tolist())
            used, device = reasons.pop("", 0), self.scans.device[rows[0]]
            name = self.scans.walk_id[rows[0]] or f"{device or 'scans'} from scan {self.scans.scan_id[rows[0]]}"
            return Source(name, device, len(rows), used, "; ".join(reason for reason, _ in reasons.most_common(2)))

        return tuple(map(one, members(self.source)))

    def leveled(self, offset_db: Floats) -> Self:
        return replace(self, scans=replace(self.scans, readings=self.scans.readings.shifted(-offset_db)))
