"""New data as sources (walks, or a device's loose scans) that are judged one by one."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, Texts, codes, firsts, members
from radiotread.core.readings import CHANCE_READINGS
from radiotread.core.scans import Scans
from radiotread.mapping.graph.nodes import Nodes
from radiotread.mapping.screening import digests
from radiotread.mapping.updating.report import Source
from radiotread.mapping.validation.splits import walks
from radiotread.radio_map.memories import Memory

_WITNESS_MS = 60_000


@dataclass(frozen=True, eq=False)
class Crowd:
    """`refusal` is "" for each scan that is still in play, and is filled in as the checks go."""

    nodes: Nodes
    source: Ints
    witness: Ints  # a walk is one, and so is a minute of loose scans, or a loose scan with a label or no time
    digest: Ints
    refusal: Texts

    @classmethod
    def of(cls, nodes: Nodes, memory: Memory) -> Self:
        scans, digest = nodes.scans, digests(nodes.scans)
        source, alone = codes(walks(scans), scans.device), np.isnan(scans.time_ms) | scans.labelled
        minute = np.where(alone, -1 - np.arange(len(scans)), np.nan_to_num(scans.time_ms) // _WITNESS_MS)
        witness = codes(source, np.where((scans.walk_id != "") & ~scans.labelled, 0, minute))
        crowd = cls(nodes, source, witness, digest, np.full(len(scans), "", object))
        crowd.refuse(scans.readings.counts == 0, "no usable reading")
        repeated, known = np.ones(len(scans), bool), np.isin(digest, memory.digests)
        repeated[firsts(digest)] = False
        # A scan of one or two readings can recur by chance, but not most of a walk.
        telling = scans.readings.counts >= CHANCE_READINGS
        crowd.refuse(crowd.mostly(known) | (known & telling), "already learnt from")
        crowd.refuse(repeated & (crowd.mostly(repeated) | telling), "repeats other scans")
        return crowd

    @property
    def scans(self) -> Scans:
        return self.nodes.scans

    @property
    def open(self) -> Bools:
        still: Bools = self.refusal == ""
        return still

    def refuse(self, rows: Ints | Bools, reason: str) -> None:
        self.refusal[rows] = np.where(self.refusal[rows] == "", reason, self.refusal[rows])

    def mostly(self, true: Bools) -> Bools:
        """For each scan, whether something is true of most open scans of its source."""
        most: Bools = 2 * np.bincount(self.source, true & self.open) > np.bincount(self.source, self.open)
        return most[self.source]

    def reported(self) -> tuple[Source, ...]:
        def one(rows: Ints) -> Source:
            reasons = Counter(self.refusal[rows].tolist())
            used, device = reasons.pop("", 0), self.scans.device[rows[0]]
            name = self.scans.walk_id[rows[0]] or f"{device or 'scans'} from scan {self.scans.scan_id[rows[0]]}"
            return Source(name, device, len(rows), used, "; ".join(reason for reason, _ in reasons.most_common(2)))

        return tuple(map(one, members(self.source)))

    def with_scans(self, scans: Scans) -> Self:
        return replace(self, nodes=replace(self.nodes, scans=scans))

    def levelled(self, offset_db: Floats) -> Self:
        return self.with_scans(replace(self.scans, readings=self.scans.readings.shifted(-offset_db)))
