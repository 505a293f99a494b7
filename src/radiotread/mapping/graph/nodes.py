"""The graph's nodes, which are scans, and what their own walks say of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, firsts, members
from radiotread.core.gait import Gait
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.mapping.validation.splits import walks
from radiotread.motion.strides import Strides

SENSED_MS = 3000.0  # the pedometer reports every second, so a longer gap is a gap in the recording
STRETCH_MS = 90_000.0  # a compass errs alike for about this long, and a walker can come round again in it


class Recordings(NamedTuple):
    """Walks, the strides of each, and how those turn into metres."""

    walks: Sequence[Walk] = ()
    strides: Sequence[Strides] = ()
    gait: Gait = Gait()


class Fixed(NamedTuple):
    """Direct evidence of where some nodes are: labels, or fixes from anchors or a map."""

    node: Ints
    xy: Floats
    floor: Ints
    deviation_m: Floats
    share: Floats  # of an independent measurement

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, int), np.empty((0, 2)), np.empty(0, int), np.empty(0), np.empty(0))

    @classmethod
    def join(cls, *parts: "Fixed") -> Self:
        return cls(*map(np.concatenate, zip(cls.none(), *parts, strict=True)))

    def where(self, kept: Ints | Bools) -> "Fixed":
        return Fixed(*(column[kept] for column in self))


@dataclass(frozen=True, eq=False)
class Nodes:
    """A labelled scan is held at its label, and the others are free. A waypoint is a scan with no readings."""

    scans: Scans
    walk: Ints  # -1 for a scan that is on none
    reckoned: Floats  # x + iy by steps alone, from anywhere; NaN without steps

    @classmethod
    def of(cls, scans: Scans, recordings: Recordings) -> Self:
        """Each recording lends its steps to the scans of its own name, device and time."""
        walk, reckoned = walks(scans), np.full(len(scans), np.nan + 0j)
        named = {
            (scans.walk_id[own[0]], scans.device[own[0]]): own for own in members(codes(scans.walk_id, scans.device))
        }
        unused = walk.max(initial=0) + 1
        for recording, steps in zip(recordings.walks, recordings.strides, strict=True):
            moves, own = recordings.gait.moves(steps.size, steps.heading, steps.metric), recording.scans
            if not (len(own) and (sensed := np.isfinite(moves)).any()):
                continue
            time_ms, path = steps.time_ms[sensed], np.cumsum(moves[sensed])
            rows = named.get((own.walk_id[0], own.device[0]), np.empty(0, int))
            rows = rows[np.argsort(scans.time_ms[rows], kind="stable")]
            at_ms = scans.time_ms[rows]
            for part in np.split(np.arange(len(time_ms)), np.flatnonzero(np.diff(time_ms) > SENSED_MS) + 1):
                first, last = at_ms.searchsorted(time_ms[part[[0, -1]]] + [-SENSED_MS / 2, SENSED_MS / 2])
                reckoned[rows[first:last]] = np.interp(at_ms[first:last], time_ms[part], path[part])
                # Steps that were not sensed break a walk in two.
                walk[rows[first:last]], unused = unused, unused + 1
        return cls(scans, walk, reckoned)

    def __len__(self) -> int:
        return len(self.walk)

    def __getitem__(self, rows: Ints | Bools) -> "Nodes":
        return Nodes(self.scans[rows], self.walk[rows], self.reckoned[rows])

    def joined(self, other: "Nodes") -> "Nodes":
        """These and then the other's, whose scans are over the same emitters."""
        walk = np.append(self.walk, np.where(other.walk < 0, -1, other.walk + self.walk.max(initial=0) + 1))
        return Nodes(self.scans.appended(other.scans), walk, np.append(self.reckoned, other.reckoned))

    def holding(self, xy: Floats, floor: Ints) -> Self:
        """With other labels. NaN frees a node."""
        return replace(self, scans=replace(self.scans, xy=xy, floor=floor))

    @property
    def free(self) -> Bools:
        return ~self.scans.labelled

    @property
    def stepped(self) -> Bools:
        stepped: Bools = np.isfinite(self.reckoned)
        return stepped

    @cached_property
    def successive(self) -> tuple[Ints, Ints]:
        """Each timed node of a walk but its last, and the node after it."""
        rows = np.flatnonzero((self.walk >= 0) & np.isfinite(self.scans.time_ms))
        rows = rows[np.lexsort((self.scans.time_ms[rows], self.walk[rows]))]
        joined = np.diff(self.walk[rows]) == 0
        return rows[:-1][joined], rows[1:][joined]

    @cached_property
    def resumed(self) -> tuple[Ints, Ints]:
        """The last node of each walk, and the first of the same device's next.

        A name is no device's own if its walks overlap in time: recordings often give only the model of the phone.
        """
        scans, device = self.scans, codes(self.scans.device)
        rows = np.flatnonzero((self.walk >= 0) & np.isfinite(scans.time_ms) & (scans.device != ""))
        rows = rows[np.lexsort((scans.time_ms[rows], device[rows]))]
        joined = (np.diff(device[rows]) == 0) & (np.diff(self.walk[rows]) != 0)
        before, after = rows[:-1][joined], rows[1:][joined]
        own = np.bincount(device[before], None, len(self)) < np.bincount(
            device[rows[firsts(self.walk[rows])]], None, len(self)
        )
        return before[own[device[before]]], after[own[device[before]]]

    @cached_property
    def stretch(self) -> Ints:
        """Number the walks, with long ones cut into equal stretches. A scan that is on no walk is one by itself."""
        walk = codes(np.where(self.walk < 0, -1 - np.arange(len(self)), self.walk))
        time_ms = np.nan_to_num(self.scans.time_ms)
        order = np.lexsort((time_ms, walk))
        starts = firsts(walk[order])
        start_ms, end_ms = time_ms[order[starts]][walk], time_ms[order[np.append(starts[1:], 0) - 1]][walk] + 1
        return codes(walk, np.ceil((end_ms - start_ms) / STRETCH_MS) * (time_ms - start_ms) // (end_ms - start_ms))
