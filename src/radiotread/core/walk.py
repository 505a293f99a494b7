"""A recording: timed scans, motion and surveyed points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self, overload

import numpy as np

from radiotread.core.arrays import Bools, Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame, reframed
from radiotread.core.scans import Scans


@dataclass(frozen=True, eq=False)
class Series:
    """One row of `values` for each time, in ascending order of time."""

    time_ms: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.time_ms)

    def __getitem__(self, rows: Bools | slice) -> "Series":
        return Series(self.time_ms[rows], self.values[rows])

    def at(self, time_ms: Floats) -> Floats:
        """Linear between rows, and constant past the ends."""
        return np.column_stack([np.interp(time_ms, self.time_ms, column) for column in self.values.T])


@dataclass(frozen=True, eq=False)
class Motion:
    """Whatever sensors a device recorded, in Android's axes: x right, y up the screen, z out of it."""

    acceleration: Series | None = None  # x, y, z in m/s², gravity included: +9.81 on z when lying face up
    gyroscope: Series | None = None  # x, y, z in rad/s
    magnetic: Series | None = None  # x, y, z in µT
    orientation: Series | None = None  # unit quaternion x, y, z, w from the device's axes to east, north, up
    pressure: Series | None = None  # hPa
    velocity: Series | None = None  # speed in m/s and heading in radians clockwise from north, until the next row


@dataclass(frozen=True, eq=False)
class Walk:
    """One device's recording. Scans are in order of time. Waypoints are x, y and floor, in the scans' frame."""

    walk_id: str
    scans: Scans
    motion: Motion = Motion()
    waypoints: Series | None = None

    @staticmethod
    def read(path: str | PathLike[str], **options: Any) -> "Walk":
        """From a file that holds one walk. The options are those of `radiotread.read_walks`."""
        from radiotread.formats import read_walks

        walks = read_walks(path, **options)
        if len(walks) != 1:
            raise RadiotreadError(f"{path} holds {len(walks)} walks: use read_walks")
        return walks[0]

    def with_waypoints(self, waypoints: Series, frame: Frame | None) -> Self:
        """Label the scans from the first waypoint to the last, as if each leg were walked at a steady pace."""
        time_ms = self.scans.time_ms
        inside = (time_ms >= waypoints.time_ms[0]) & (time_ms <= waypoints.time_ms[-1])
        nearest = np.interp(time_ms, waypoints.time_ms, np.arange(len(waypoints))).round().astype(int)
        xy = np.where(inside[:, None], waypoints.at(time_ms)[:, :2], np.nan)
        scans = replace(self.scans, xy=xy, floor=waypoints.values[nearest, 2].astype(np.int64), frame=frame)
        return replace(self, scans=scans, waypoints=waypoints)

    def in_frame(self, frame: Frame | None) -> Self:
        waypoints = self.waypoints
        if waypoints is not None:
            xy = reframed(waypoints.values[:, :2], self.scans.frame, frame)
            waypoints = Series(waypoints.time_ms, np.column_stack([xy, waypoints.values[:, 2]]))
        return replace(self, scans=self.scans.in_frame(frame), waypoints=waypoints)


@overload
def unlabelled(data: Scans) -> Scans: ...
@overload
def unlabelled(data: Walk) -> Walk: ...
def unlabelled(data: Scans | Walk) -> Scans | Walk:
    """With the answers withheld, as a crowd would give it."""
    if isinstance(data, Walk):
        return replace(data, scans=unlabelled(data.scans), waypoints=None)
    blank = np.full(len(data), "", object)
    return replace(data, xy=np.full_like(data.xy, np.nan), floor=np.zeros_like(data.floor), room=blank, building=blank)


Data = Scans | Walk | Sequence[Scans | Walk]


def gathered(data: Data) -> tuple[Scans, list[Walk]]:
    """All the scans, and the walks among the data, in one frame."""
    parts: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not parts or not all(isinstance(part, Scans | Walk) for part in parts):
        raise RadiotreadError("expected scans or walks: pass files and frames through radiotread.read first")
    walks = [part if isinstance(part, Walk) else Walk("", part) for part in parts]
    frames = (walk.scans.frame for walk in walks if walk.waypoints or walk.scans.labelled.any())
    frame = next(frames, walks[0].scans.frame if len(walks) == 1 else None)
    walks = [walk.in_frame(frame) for walk in walks]
    scans = replace(Scans.join([walk.scans for walk in walks]), frame=frame)
    return scans, [walk for walk, part in zip(walks, parts, strict=True) if isinstance(part, Walk)]
