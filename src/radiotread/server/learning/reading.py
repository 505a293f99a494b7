"""From stored records to what `fit` and `update` take.

While a job runs, a scan's `scan_id` is a tag: its record's id, or minus its place among the samples of the map that
the job began with. That is how the samples of the new map are tied to their records.
"""

from collections import defaultdict, namedtuple
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sqlalchemy import Engine

from radiotread.core.arrays import Bools, Ints, Texts, codes, firsts, members
from radiotread.core.frames import Frame
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion, Series, Walk
from radiotread.server import packing
from radiotread.server.intake import Entry, cleaned, motion_of, sensed
from radiotread.store import records

WalkKey = tuple[str, str]  # a device and a walk_id
_About = namedtuple("_About", ["id", "state", "label", "contributor", "upload", "device", "walk_id", "is_scan"])


def tags(numbers: Ints) -> Texts:
    return np.array([f"#{number}" for number in numbers.tolist()], object)


def tagged(scans: Scans) -> Ints:
    """The number in each tag, and 0 for a sample that a fit made up."""
    return np.array([int(tag[1:]) if tag else 0 for tag in scans.scan_id], np.int64)


@dataclass(frozen=True, eq=False)
class Stored:
    """Some records, in order of arrival. The arrays have a row for each, whether it is a scan or not."""

    ids: Ints
    waiting: Bools
    labelled: Bools  # with the kind of label that is fitted
    contributor: Texts
    upload: Ints
    walk: Ints
    scans: Scans
    waypoints: Scans  # which hear nothing
    motion: Mapping[WalkKey, Motion]

    @classmethod
    def read(cls, engine: Engine, wanted: Ints, kind: str, frame: Frame | None) -> Self:
        about, parts, pieces = list[_About](), [cleaned([])], defaultdict(list)
        for page in records.pages(engine, wanted):
            entries = list[Entry]()
            for row in page:
                about.append(_About(*(getattr(row, name) for name in _About._fields)))
                if "motion" in (entry := packing.entry_of(row)):
                    pieces[row.device, row.walk_id].append(motion_of(entry["motion"]))
                else:
                    entries.append({"wifi": {}} | entry | {"scan_id": f"#{row.id}"})
            parts.append(cleaned(entries))
        of = _About(*np.array(about, object).reshape(-1, len(_About._fields)).T)
        ids, both = of.id.astype(np.int64), Scans.join(parts)
        both, is_scan = both.in_frame(frame or both.frame), np.isin(tagged(both), ids[of.is_scan.astype(bool)])
        sender = of.contributor, np.nan_to_num(of.upload.astype(float)).astype(int), codes(of.device, of.walk_id)
        motion = {key: joined(own) for key, own in pieces.items()}
        return cls(ids, of.state == "waiting", of.label == kind, *sender, both[is_scan], both[~is_scan], motion)

    def rows_of(self, scans: Scans) -> Ints:
        return self.ids.searchsorted(tagged(scans))

    def as_data(self, scans: Scans, called: Scans) -> list[Scans | Walk]:
        """Scans that have motion or waypoints here are walks. They are handed over as `called`."""
        points = {_key(self.waypoints, rows): self.waypoints[rows] for rows in _walks(self.waypoints)}
        walks, loose = [], np.ones(len(scans), bool)
        for rows in _walks(scans):
            if (key := _key(scans, rows)) in self.motion or key in points:
                own, loose[rows] = called[rows], False
                marked = points.get(key) or own[own.labelled]
                waypoints = Series(marked.time_ms, np.column_stack([marked.xy, marked.floor]))
                walks.append(Walk(own.walk_id[0], own, self.motion.get(key, Motion()), waypoints or None))
        return [*([called[loose]] if loose.any() or not walks else []), *walks]

    def surveying(self) -> Bools:
        """The labelled records, and the rest of each walk that has waypoints."""
        surveying: Bools = self.labelled | np.isin(self.walk, self.walk[self.rows_of(self.waypoints)])
        return surveying

    def walked(self) -> Bools:
        """The scans that have motion."""
        return np.array([key in self.motion for key in zip(self.scans.device, self.scans.walk_id, strict=True)], bool)

    def only(self, kept: Bools) -> Self:
        scans, waypoints = (part[kept[self.rows_of(part)]] for part in (self.scans, self.waypoints))
        columns = {
            name: getattr(self, name)[kept] for name in ("ids", "waiting", "labelled", "contributor", "upload", "walk")
        }
        return replace(self, **columns, scans=scans, waypoints=waypoints)


def _walks(scans: Scans) -> list[Ints]:
    """The timed rows of each, in order of time."""
    timed = np.argsort(scans.time_ms, kind="stable")[: np.isfinite(scans.time_ms).sum()]
    return [timed[rows] for rows in members(codes(scans.device[timed], scans.walk_id[timed]))]


def _key(scans: Scans, rows: Ints) -> WalkKey:
    return scans.device[rows[0]], scans.walk_id[rows[0]]


def joined(pieces: Sequence[Motion]) -> Motion:
    """Pieces overlap where a recording was sent in part and then whole."""
    by_sensor = defaultdict(list)
    for piece in pieces:
        for name, rows in sensed(piece).items():
            by_sensor[name].append(np.column_stack([rows.time_ms, rows.values]))
    stacked = {name: np.vstack(parts) for name, parts in by_sensor.items()}
    whole = {name: rows[firsts(rows[:, 0])] for name, rows in stacked.items()}
    return Motion(**{name: Series(rows[:, 0], rows[:, 1:]) for name, rows in whole.items()})
