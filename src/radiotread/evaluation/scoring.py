"""Fixes against the truth, whatever made them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, Texts, codes, lengths, members
from radiotread.core.fixes import Fixes
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.core.walk import Series
from radiotread.mapping.naming import rooms_at


@dataclass(frozen=True, eq=False)
class Truth:
    """Where devices really were, in the frame of the fixes. A text is "" where it is unknown."""

    xy: Floats
    floor: Ints
    room: Texts
    building: Texts | None = None
    device: Texts | None = None

    @classmethod
    def of(cls, scans: Scans, venue: Venue) -> Self:
        return replace(cls.at(scans.xy, scans.floor, venue, scans.room), building=scans.building, device=scans.device)

    @classmethod
    def at(cls, xy: Floats, floor: Ints, venue: Venue, room: Texts | None = None) -> Self:
        """Rooms that are not given come from the venue's polygons."""
        room = np.full(len(xy), "", object) if room is None else room.copy()
        for storey in venue.floors:
            unnamed = (floor == storey.level) & (room == "")
            room[unnamed] = rooms_at(xy[unnamed], storey.rooms)
        return cls(xy, floor, room)


class Trail(NamedTuple):
    """One walk's waypoints, and every fix along it, with its time_ms among the keys."""

    walk_id: str
    waypoints: Series
    fixes: Fixes


class Scores(NamedTuple):
    """`no_fix` is a share of all `positions`. The rest are over those with a fix, and None if there is none.

    Errors are horizontal, on whichever floor the fix is. `room_hit` leaves out positions in no known room.
    Predictions made elsewhere may lack a floor or a radius, and then have no score for it.
    """

    positions: int
    no_fix: float
    mean_m: float | None
    p50_m: float | None
    p75_m: float | None
    p90_m: float | None
    p95_m: float | None
    floor_hit: float | None
    room_hit: float | None
    radius_coverage: float | None


class Confusion(NamedTuple):
    """How often a room was taken for another, and what share of its positions that is."""

    room: str
    taken_for: str
    positions: int
    share: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Row i of `fixes` answers row i of `truth`. `skipped` counts what could not be scored, by reason."""

    fixes: Fixes
    truth: Truth
    skipped: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    trails: tuple[Trail, ...] = ()  # if tracks were scored

    def __repr__(self) -> str:
        return f"<Evaluation: {self.scores}>"

    @cached_property
    def error_m(self) -> Floats:
        """NaN where there is no fix."""
        return lengths(self.fixes.xy - self.truth.xy)

    @cached_property
    def scores(self) -> Scores:
        fixes, truth, found = self.fixes, self.truth, self.fixes.found
        placed = found & np.isfinite(self.error_m)  # a map of rooms alone gives no position
        error_m, right_floor = self.error_m[placed], fixes.floor == truth.floor
        p50, p75, p90, p95 = np.percentile(error_m, [50, 75, 90, 95]).tolist() if placed.any() else [None] * 4
        in_room = found & (truth.room != "") & (fixes.room != "").any()
        return Scores(
            len(fixes),
            float(np.mean(~found)),
            _mean(error_m),
            p50,
            p75,
            p90,
            p95,
            _mean(right_floor[placed & ~np.isnan(fixes.floor_probability)]),
            _mean((right_floor & (fixes.room == truth.room))[in_room]),  # floors often repeat their rooms' names
            _mean((self.error_m <= fixes.radius_m)[placed & ~np.isnan(fixes.radius_m)]),
        )

    def scores_by(self, names: Texts) -> dict[str, Scores]:
        """The scores of the rows that share each name, such as those of `truth.device`."""
        truth = self.truth
        return {
            str(names[rows[0]]): Evaluation(
                self.fixes.picked(rows), Truth(truth.xy[rows], truth.floor[rows], truth.room[rows])
            ).scores
            for rows in members(codes(names))
        }

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The commonest first."""
        totals = Counter(self.truth.room.tolist())
        pairs = Counter(zip(self.truth.room.tolist(), self.fixes.room.tolist(), strict=True))
        return [
            Confusion(room, other, count, count / totals[room])
            for (room, other), count in sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0]))
            if room and other and room != other
        ]


def _mean(values: Floats | Bools) -> float | None:
    return float(values.mean()) if len(values) else None
