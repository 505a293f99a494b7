"""Scans from arrays and records in memory, cleaned as files are."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import Heard, cleaned, coded, note_opt_outs, without_opt_outs
from radiotread.formats.context import Context, Options
from radiotread.formats.scans.described import described
from radiotread.formats.scans.wide import matrix_scans
from radiotread.formats.tables.cells import as_number, as_text
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

_FIELDS = ("scan_id", "time_ms", "device", "walk_id", "x_m", "y_m", "lat", "lon", "floor", "room", "building")
_RADIOS = ("wifi", "bluetooth")


def from_arrays(
    rss: ArrayLike,
    emitters: Iterable[str] | None = None,
    *,
    xy: ArrayLike | None = None,
    lat: ArrayLike | None = None,
    lon: ArrayLike | None = None,
    floor: ArrayLike | None = None,
    room: ArrayLike | None = None,
    building: ArrayLike | None = None,
    time_ms: ArrayLike | None = None,
    device: ArrayLike | None = None,
    walk_id: ArrayLike | None = None,
    scan_id: ArrayLike | None = None,
    bluetooth: ArrayLike = False,
    **options: Unpack[Options],
) -> Scans:
    """From a (scans, emitters) matrix, in which NaN, 0, 100 or a constant floor means "not heard".

    Emitters are named ap0000, ap0001 and so on unless given. One value of a label stands for every scan.

    >>> from_arrays([[-50, 100], [-70, -60]], xy=[[0, 0], [5, 0]])
    <Scans: 2 scans, 2 labelled, 2 emitters>
    """
    matrix = np.atleast_2d(_fitted("rss", rss, float))
    if matrix.ndim != 2:
        raise RadiotreadError(f"rss has the shape {matrix.shape}: give a row for each scan, a column for each emitter")
    size, width = matrix.shape
    names = numbered_emitters(width) if emitters is None else [str(name) for name in emitters]
    if len(names) != width:
        raise RadiotreadError(f"rss has {width} columns but there are {len(names)} emitters")
    x_m, y_m = (None, None) if xy is None else _fitted("xy", xy, float, (size, 2)).T
    given = zip(_FIELDS, (scan_id, time_ms, device, walk_id, x_m, y_m, lat, lon, floor, room, building), strict=True)
    fields = {role: _fitted(role, values, None, (size,)).tolist() for role, values in given if values is not None}
    table = _table(fields, size, Context(options=options))
    with _lacking("columns"):
        return matrix_scans(matrix, names, table, _fitted("bluetooth", bluetooth, bool, (width,)))


def from_records(records: Iterable[Mapping[str, Any]], *, time_format: str | None = None) -> Scans:
    """From one mapping for each scan.

    Its `wifi` and `bluetooth` map each emitter to dBm, or to a mapping with `rss_dbm` and perhaps `age_ms` and `ssid`.
    It may also have scan_id, time_ms, device, walk_id, x_m and y_m or lat and lon, floor, room and building.

    >>> from_records([{"wifi": {"AA-BB-CC-00-00-01": -60}, "room": "kitchen"}]).emitters
    array(['aa:bb:cc:00:00:01'], dtype=object)
    """
    context = Context(options={"time_format": time_format})
    with _lacking("columns|floor_names"):
        return without_opt_outs(record_scans(list(records), context), context)


def record_scans(records: Sequence[Mapping[str, Any]], context: Context) -> Scans:
    rows = []
    for scan, record in enumerate(records):
        number = context.scans_before + scan + 1
        if not isinstance(record, Mapping):
            raise RadiotreadError(f"record {number} is a {type(record).__name__}, not a mapping")
        if unknown := [name for name in record if name not in _FIELDS + _RADIOS]:
            raise RadiotreadError(f"record {number} has {unknown[0]!r}, not one of {', '.join(_RADIOS + _FIELDS)}")
        for radio in _RADIOS:
            if not isinstance(heard := record.get(radio) or {}, Mapping):
                raise RadiotreadError(f"{radio} in record {number} is not a mapping from emitters to dBm")
            for emitter, value in heard.items():
                rows.append((scan, radio == "bluetooth", *_reading(value), as_text(emitter)))
    scan_of, bluetooth, rss_dbm, age_ms = np.array([row[:4] for row in rows], float).reshape(-1, 4).T
    emitters, ssids = (pl.Series([row[i] for row in rows], dtype=pl.String) for i in (5, 4))
    note_opt_outs(ssids, emitters, context)
    fields = {role: [record.get(role) for record in records] for role in _FIELDS}
    fields = {role: values for role, values in fields.items() if any(value is not None for value in values)}
    if "scan_id" in fields:
        numbered = enumerate(fields["scan_id"], context.scans_before)
        fields["scan_id"] = [number if name is None else name for number, name in numbered]
    table = _table(fields, len(records), context)
    readings = Heard(*coded(emitters), rss_dbm, age_ms, bluetooth.astype(bool))
    return cleaned(readings, scan_of.astype(int), len(records), context, **described(table, times_ms(table)))


def is_record(record: Mapping[str, Any]) -> bool:
    """Whether it is a scan just as `from_records` takes them."""
    heard = [record[radio] for radio in _RADIOS if radio in record]
    readings = [reading for radio in heard if isinstance(radio, Mapping) for reading in radio.values()]
    return (
        bool(heard)
        and record.keys() <= {*_FIELDS, *_RADIOS}
        and all(isinstance(radio, Mapping | None) for radio in heard)
        and all("rss_dbm" in reading for reading in readings if isinstance(reading, dict))
    )


def numbered_emitters(count: int) -> list[str]:
    return [f"ap{i:04d}" for i in range(count)]


@contextmanager
def _lacking(options: str) -> Iterator[None]:
    """Leave out of a refusal the advice to set options that the caller does not have."""
    try:
        yield
    except RadiotreadError as error:
        error.args = (re.sub(rf": [^:]*\bset ({options}) to .*", "", str(error)),)
        raise


def _table(fields: Mapping[str, list[Any]], size: int, context: Context) -> Table:
    """The caller has named each field, so metres and degrees are taken at their word."""
    cells = {role: pl.Series([as_text(value) for value in values], dtype=pl.String) for role, values in fields.items()}
    told = replace(context, columns={role: role for role in fields})
    return Table(pl.DataFrame({**cells, "0": np.arange(size)}), dict(told.columns), told)


def _fitted(name: str, values: Any, dtype: type | None, shape: tuple[int, ...] | None = None) -> Any:
    try:
        array = np.asarray(values, dtype)
        return array if shape is None else np.broadcast_to(array, shape)
    except (TypeError, ValueError) as error:
        raise RadiotreadError(f"cannot use {name}: {error}") from None


def _reading(value: Any) -> tuple[float, float, str | None]:
    """Its dBm, age and network name."""
    if type(value) in (float, int) or not isinstance(value, Mapping):  # asking for a Mapping is slow
        return as_number(value), 0.0, None
    return as_number(value.get("rss_dbm")), as_number(value.get("age_ms", 0)), as_text(value.get("ssid"))
