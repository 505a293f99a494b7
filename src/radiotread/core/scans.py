"""A batch of scans, with what is known about each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from radiotread.core.arrays import Bools, FloatsOrNaN, Ints, Texts
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame, reframed
from radiotread.core.readings import Readings
from radiotread.core.stored import FLOORS, indexes, stored, within

if TYPE_CHECKING:
    import polars as pl

_PER_SCAN = ("scan_id", "time_ms", "device", "walk_id", "xy", "floor", "room", "building")


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Scans:
    """Sparse readings, and for each scan an optional time, device, walk and label.

    What is unknown is NaN in a number and "" in a text. A scan is labelled when `xy` is known; its floor is then 0
    unless given. `xy` is in metres: the site's own when `frame` is None, else east and north of the frame's origin.
    `skipped` counts what the reader left out, by reason.
    """

    readings: Readings
    emitters: Annotated[Texts, "emitters"]
    bluetooth: Annotated[Bools, "emitters"]  # for each emitter; those of unknown kind go with Wi-Fi
    scan_id: Annotated[Texts, "scans"]
    time_ms: Annotated[FloatsOrNaN, "scans"]
    device: Annotated[Texts, "scans"]
    walk_id: Annotated[Texts, "scans"]
    xy: Annotated[FloatsOrNaN, "scans", 2]
    floor: Annotated[Ints, "scans"]
    room: Annotated[Texts, "scans"]
    building: Annotated[Texts, "scans"]
    frame: Frame | None = None
    skipped: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        readings: Readings,
        emitters: Sequence[str] | Texts,
        *,
        bluetooth: ArrayLike = False,
        scan_id: ArrayLike | None = None,
        time_ms: ArrayLike = np.nan,
        device: ArrayLike = "",
        walk_id: ArrayLike = "",
        xy: ArrayLike = np.nan,
        floor: ArrayLike = 0,
        room: ArrayLike = "",
        building: ArrayLike = "",
        frame: Frame | None = None,
        skipped: dict[str, int] | None = None,
    ) -> Self:
        """From clean readings and normalised names. A single value stands for every scan."""

        def column(name: str, values: ArrayLike, dtype: type, shape: tuple[int, ...] = (len(readings),)) -> Any:
            try:
                return np.broadcast_to(np.asarray(values, dtype), shape).copy()
            except ValueError as error:
                raise RadiotreadError(f"{name} does not fit {len(readings)} scans: {error}") from None

        return cls(
            readings,
            np.asarray(emitters, object),
            column("bluetooth", bluetooth, bool, (len(emitters),)),
            column("scan_id", list(map(str, range(len(readings)))) if scan_id is None else scan_id, object),
            column("time_ms", time_ms, float),
            column("device", device, object),
            column("walk_id", walk_id, object),
            column("xy", xy, float, (len(readings), 2)),
            column("floor", floor, np.int64),
            column("room", room, object),
            column("building", building, object),
            frame,
            skipped or {},
        )

    @classmethod
    def join(cls, parts: Sequence["Scans"]) -> "Scans":
        """One batch over all the parts' emitters, in the frame of the first that has labels."""
        if len(parts) == 1:
            return parts[0]
        frame = next((part.frame for part in parts if part.labelled.any()), None)
        parts = [part.in_frame(frame) for part in parts]
        names = sorted({name for part in parts for name in part.emitters.tolist()})
        index = {name: i for i, name in enumerate(names)}
        numbers = [part.numbered_by(index) for part in parts]
        bluetooth = np.zeros(len(names), bool)
        skipped: Counter[str] = Counter()
        for part, number in zip(parts, numbers, strict=True):
            bluetooth[number] |= part.bluetooth
            skipped.update(part.skipped)
        readings = Readings.join([p.readings.renumbered(n) for p, n in zip(parts, numbers, strict=True)])
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_SCAN}
        return cls(readings, np.array(names, object), bluetooth, **columns, frame=frame, skipped=dict(skipped))

    def appended(self, more: "Scans") -> Self:
        """With more scans, whose emitters are numbered the same and whose frame is the same."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(more, name)]) for name in _PER_SCAN
        }
        return replace(self, readings=Readings.join([self.readings, more.readings]), **columns)

    def __len__(self) -> int:
        return len(self.readings)

    def __repr__(self) -> str:
        return f"<Scans: {len(self)} scans, {self.labelled.sum()} labelled, {len(self.emitters)} emitters>"

    def __getitem__(self, rows: Ints | Bools | slice | int) -> Self:
        rows = np.array([rows]) if isinstance(rows, int | np.integer) else rows
        return replace(self, readings=self.readings[rows], **{name: getattr(self, name)[rows] for name in _PER_SCAN})

    @property
    def labelled(self) -> Bools:
        return np.isfinite(self.xy[:, 0]) & np.isfinite(self.xy[:, 1])

    def to_polars(self) -> "pl.DataFrame":
        """A row for each reading, as `read` takes it, without the columns that would be empty."""
        import polars as pl

        from radiotread.core.tables import position_columns, table

        readings = self.readings
        about = {name: getattr(self, name) for name in ("scan_id", "time_ms", "device", "walk_id", "room", "building")}
        each_scan = table(about | position_columns(self.xy, self.floor, self.frame))
        heard = {"emitter": self.emitters[readings.emitter], "rss_dbm": readings.rss_dbm}
        if self.bluetooth.any():
            heard["radio"] = np.where(self.bluetooth[readings.emitter], "bluetooth", "wifi").astype(object)
        if readings.age_ms.any():
            heard["age_ms"] = readings.age_ms
        columns = [*each_scan[readings.row].drop(["x_m", "y_m"] if self.frame else []), *table(heard)]
        return pl.DataFrame([column for column in columns if column.count()])

    def in_frame(self, frame: Frame | None) -> Self:
        return replace(self, xy=reframed(self.xy, self.frame, frame), frame=frame)

    def numbered_by(self, index: dict[str, int]) -> Ints:
        """Each emitter's number in another list of names, or -1."""
        return np.fromiter(map(index.get, self.emitters.tolist(), repeat(-1)), np.int32, len(self.emitters))

    def hearing(self, emitters: Bools) -> Bools:
        """The scans that heard any of some emitters."""
        heard: Bools = self.readings.reduce(np.maximum, emitters[self.readings.emitter]) > 0
        return heard

    def count(self, emitters: Bools) -> Ints:
        """How many of some emitters each scan heard."""
        readings = self.readings
        return readings.reduce(np.add, emitters.astype(np.float32)[readings.emitter]).astype(np.int64)

    def with_emitters(self, kept: Bools) -> Self:
        """The same scans, as if only some emitters existed."""
        if kept.all():
            return self
        readings = self.readings.renumbered(np.where(kept, np.cumsum(kept) - 1, -1))
        return replace(self, readings=readings, emitters=self.emitters[kept], bluetooth=self.bluetooth[kept])

    def invariants(self) -> Iterator[bool]:
        yield len(self.readings) == len(self.xy) and indexes(self.readings.emitter, len(self.emitters))
        yield len(set(self.emitters.tolist())) == len(self.emitters) and within(self.floor, -FLOORS, FLOORS)
