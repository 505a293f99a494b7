"""Results as polars frames."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from radiotread.core.arrays import Floats, Ints
from radiotread.core.frames import Frame


def table(columns: dict[str, NDArray[Any]]) -> pl.DataFrame:
    """NaN and "" become nulls, and floors whole numbers."""
    return pl.DataFrame([_series(name, values) for name, values in columns.items()])


def _series(name: str, values: NDArray[Any]) -> pl.Series:
    # Each polars expression costs a tenth of a millisecond, which is much of a request with one scan.
    if values.dtype == object:
        return pl.Series(name, [text or None for text in values.tolist()], pl.String)
    if name.endswith("floor") or name == "time_ms":
        return pl.Series(name, values.round(), nan_to_null=True).cast(pl.Int64)
    return pl.Series(name, values, nan_to_null=True)


def position_columns(xy: Floats, floor: Ints, frame: Frame | None, prefix: str = "") -> dict[str, Floats]:
    columns = {"x_m": xy[:, 0].round(3), "y_m": xy[:, 1].round(3)}
    if frame:
        lat, lon = frame.to_degrees(xy)
        columns |= {"lat": lat.round(8), "lon": lon.round(8)}
    columns["floor"] = np.where(np.isnan(xy[:, 0]), np.nan, floor)
    return {prefix + name: values for name, values in columns.items()}
