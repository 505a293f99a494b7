"""Where devices are, as the product answers it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, Texts
from radiotread.core.frames import Frame

if TYPE_CHECKING:
    import polars as pl


class Fix(NamedTuple):
    """One position. With no fix, `reason` says why and everything else is None."""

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

    @classmethod
    def join(cls, parts: Sequence["Fixes"]) -> "Fixes":
        columns = (np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)[:-2])
        keys = {name: np.concatenate([part.keys[name] for part in parts]) for name in parts[0].keys}
        return cls(*columns, parts[0].frame, keys)  # type: ignore[call-arg, arg-type]

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, row: int) -> Fix:
        if self.reason[row]:
            return Fix(reason=self.reason[row])
        x_m, y_m = self.xy[row].tolist()
        lat, lon = map(float, self.frame.to_degrees(self.xy[row])) if self.frame else (None, None)
        certainty = float(self.radius_m[row]), float(self.floor_probability[row])
        return Fix(
            x_m, y_m, int(self.floor[row]), *certainty, self.room[row] or None, self.building[row] or None, lat, lon
        )

    @property
    def found(self) -> Bools:
        return np.isfinite(self.xy[:, 0])

    def to_polars(self) -> "pl.DataFrame":
        """A row for each fix, with nulls for what is unknown. `lat` and `lon` appear on georeferenced maps."""
        from radiotread.core.tables import position_columns, table

        return table(
            self.keys
            | position_columns(self.xy, self.floor, self.frame)
            | {"radius_m": self.radius_m.round(2), "floor_probability": self.floor_probability.round(4)}
            | {"room": self.room, "building": self.building, "reason": self.reason}
        )
