"""Where devices are, as the product answers it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radiotread.core.arrays import Bools, Floats, Ints, Texts
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame

if TYPE_CHECKING:
    import polars as pl


class Fix(NamedTuple):
    """One position. With no fix, `reason` says why and everything else is None.

    A map of rooms alone gives only `room` and `room_probabilities`, likeliest first.
    """

    x_m: float | None = None
    y_m: float | None = None
    floor: int | None = None
    radius_m: float | None = None
    floor_probability: float | None = None
    room: str | None = None
    building: str | None = None
    lat: float | None = None
    lon: float | None = None
    reason: str | None = None
    room_probabilities: dict[str, float] | None = None


@dataclass(frozen=True, eq=False)
class Fixes:
    """Many positions. `radius_m` holds the truth 95% of the time. Where `reason` is not "", `xy` is NaN."""

    xy: Floats
    floor: Ints
    radius_m: Floats
    floor_probability: Floats
    room: Texts
    building: Texts
    reason: Texts
    frame: Frame | None
    keys: dict[str, Texts | Floats]  # the columns that identify a row, such as scan_id
    room_probabilities: dict[str, Floats] = field(default_factory=dict)  # by room, on a map of rooms alone

    @classmethod
    def none(cls, size: int, reason: str) -> "Fixes":
        xy, floor, (radius_m, probability) = (
            np.full((size, 2), np.nan),
            np.zeros(size, np.int64),
            np.full((2, size), np.nan),
        )
        room, building, reasons = (np.full(size, text, object) for text in ("", "", reason))
        return cls(xy, floor, radius_m, probability, room, building, reasons, None, {})

    @classmethod
    def join(cls, parts: Sequence["Fixes"]) -> "Fixes":
        return parts[0]._column_by_column(np.concatenate, parts)

    def picked(self, rows: Ints) -> "Fixes":
        return self._column_by_column(lambda columns: columns[0][rows], [self])

    def at_times(self, time_ms: ArrayLike) -> "Fixes":
        """The last row of one walk's track by each time. There is no fix before its first."""
        if "time_ms" not in self.keys or len(set(self.keys.get("walk_id", ()))) > 1:
            raise RadiotreadError("only the track of one walk has a position at each time")
        time_ms = np.atleast_1d(np.asarray(time_ms, float))
        rows = np.where(np.isnan(time_ms), 0, self.keys["time_ms"].searchsorted(time_ms, "right")) - 1
        return self.picked_or_none(rows, "the track has not begun")

    def picked_or_none(self, rows: Ints, reason: str) -> "Fixes":
        """Row -1 gives no fix."""
        none = Fixes.none(1, reason)
        keys = {name: none.room if values.dtype == object else none.radius_m for name, values in self.keys.items()}
        none = replace(none, keys=keys, room_probabilities=dict.fromkeys(self.room_probabilities, none.radius_m))
        return Fixes.join([self, none]).picked(rows)

    def _column_by_column(self, made: Callable[[list[Any]], Any], parts: Sequence["Fixes"]) -> "Fixes":
        def combined(columns: list[Any]) -> Any:
            if isinstance(columns[0], dict):
                return {name: made([column[name] for column in columns]) for name in columns[0]}
            return made(columns)

        names = (column.name for column in fields(self) if column.name != "frame")
        return replace(self, **{name: combined([getattr(part, name) for part in parts]) for name in names})

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, row: int) -> Fix:
        if self.reason[row]:
            return Fix(reason=self.reason[row])
        if self.room_probabilities:
            chances = [(name, float(column[row])) for name, column in self.room_probabilities.items()]
            return Fix(room=self.room[row], room_probabilities=dict(sorted(chances, key=lambda pair: -pair[1])))
        x_m, y_m = self.xy[row].tolist()
        lat, lon = map(float, self.frame.to_degrees(self.xy[row])) if self.frame else (None, None)
        certainty = float(self.radius_m[row]), float(self.floor_probability[row])
        return Fix(
            x_m, y_m, int(self.floor[row]), *certainty, self.room[row] or None, self.building[row] or None, lat, lon
        )

    @property
    def found(self) -> Bools:
        found: Bools = self.reason == "" if self.room_probabilities else np.isfinite(self.xy[:, 0])
        return found

    def to_polars(self) -> "pl.DataFrame":
        """A row for each fix, with nulls for what is unknown. `lat` and `lon` appear on georeferenced maps."""
        from radiotread.core.tables import position_columns, table

        rooms = list(self.room_probabilities.values())
        return table(
            self.keys
            | position_columns(self.xy, self.floor, self.frame)
            | {"radius_m": self.radius_m.round(2), "floor_probability": self.floor_probability.round(4)}
            | {"room": self.room, "building": self.building, "reason": self.reason}
            | ({"room_probability": np.max(rooms, 0).round(4)} if rooms else {})
        )
