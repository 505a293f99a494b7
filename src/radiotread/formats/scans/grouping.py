"""Which rows of a long table are one scan."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.errors import RadiotreadError
from radiotread.formats.cleaning import coded, window_end_ms
from radiotread.formats.tables import labels
from radiotread.formats.tables.cells import strings
from radiotread.formats.tables.columns import advice, key
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

PER_SCAN = ("scan_id", "date", "time_ms", "device", "walk_id", *labels.ROLES, "room", "building")
CASELESS = ("device", "room", "building")  # names that people type
_COORDINATES = ("x_m", "y_m", "z_m", "lat", "lon")
_LONGEST_SCAN_MS = 60_000
_UNFINISHED = 1 / 32  # of a block's runs: a scan with a row this near the end may have more in the next block


@dataclass(frozen=True, eq=False)
class Runs:
    """The rows of a scan repeat its cells, so only the first row of each run of like rows is read."""

    table: Table
    rows: Ints  # how many each run has
    scan: Ints  # from 0, in order of first appearance
    time_ms: Floats
    packet: Bools
    keys: pl.DataFrame | None  # equal for the runs of one scan; None if each run is a scan

    @classmethod
    def of(cls, table: Table, starts: Ints) -> Self:
        context, keys = table.context, None
        headers = {role: table.headers[role] for role in PER_SCAN if role in table}
        cells = table.cells[list(headers)][starts] if headers else pl.DataFrame({"0": starts})
        runs = replace(table, cells=cells, headers=headers)
        time_ms, packet = times_ms(runs), np.zeros(len(starts), bool)
        if "scan_id" in table:
            context.note("scans", f"rows with the same {table.headers['scan_id']}")
            runs = _filled_down(runs)
            keys = _keys(runs, ["scan_id", "device", "walk_id"])
        elif "time_ms" in table and len(table):
            radio = is_bluetooth(table.cells["radio"][starts]) if "radio" in table else packet
            packet = radio | ("radio" not in table and len(starts) > 1 and len(np.unique(time_ms)) > 0.8 * len(table))
            time_ms = np.where(packet, window_end_ms(time_ms), time_ms)
            context.note("scans", "rows with the same time and device" + ", packets by the second" * bool(packet.any()))
            context.choose("whether rows are packets", packet.any())
            keys = _keys(
                runs, ["device", "walk_id", *(() if packet.any() else labels.ROLES)], time=time_ms, radio=radio
            )
        scan = np.arange(len(starts)) if keys is None else _numbered(keys)
        return cls(runs, np.diff(starts, append=len(table)), scan, time_ms, packet, keys)

    def merged(self) -> tuple[Table, Floats]:
        """A row and a time for each scan: the first label and the last time that its runs give."""
        runs = self.table
        if self.scan.max(initial=-1) + 1 == len(runs):
            return runs, self.time_ms
        meant = {role: _meant(runs, role) for role in (*labels.ROLES, "room") if role in runs}
        figures = [role for role in meant if role in _COORDINATES]
        known = [(pl.col(role).drop_nans() if role in figures else pl.col(role)).drop_nulls() for role in meant]
        spelt = {"written": _meant(runs, "room", exactly=True)} if "room" in runs else {}
        cells = runs.cells.with_columns(
            **meant, **spelt, scan=self.scan, time=pl.Series(self.time_ms, nan_to_null=True)
        )
        merged = cells.group_by("scan").agg(
            pl.exclude("time", *figures).drop_nulls().first(),
            # A cell that is no number stays NaN, to be counted, unless another run has the number.
            *(pl.col(x).drop_nulls().drop_nans().first().fill_null(pl.col(x).max()) for x in figures),
            pl.col("time").max(),
            span_ms=pl.col("time").max() - pl.col("time").min(),
            places=pl.max_horizontal(pl.lit(1), *(values.n_unique() for values in known)),
        )
        merged = merged.sort("scan").with_columns(**({"room": pl.col("written")} if spelt else {}))
        torn = merged.filter((pl.col("places") > 1) | (pl.col("span_ms") > _LONGEST_SCAN_MS))
        if "scan_id" in runs and len(torn):
            raise RadiotreadError(
                f"scan {torn['scan_id'][0]!r} is at more than one place, room or time: "
                f"give each scan an id of its own, or {advice('scan_id=')} to do without ids"
            )
        return replace(runs, cells=merged), merged["time"].to_numpy()


def run_starts(table: Table) -> Ints:
    roles = [role for role in (*PER_SCAN, "radio") if role in table]
    starts = _changes(table.cells.select(roles), len(table))
    if "scan_id" in table or "time_ms" in table:
        return starts
    return _split_at_repeats(starts[_changes(_keys(table[starts], roles), len(starts))], table)


def finished_runs(table: Table, starts: Ints) -> int:
    """How many of a block's first runs share no scan with the runs after them, or with those near its end."""
    scan = Runs.of(replace(table, context=table.context.unheeded()), starts).scan
    clean = np.maximum.accumulate(scan)[:-1] < np.minimum.accumulate(scan[::-1])[::-1][1:]
    return int(np.flatnonzero(clean[: int(len(scan) * (1 - _UNFINISHED))]).max(initial=-1)) + 1


def is_bluetooth(radio: pl.Series) -> Bools:
    code, names = coded(radio)
    kinds = [re.fullmatch(r"(ble|bt|bluetooth.*|i?beacon|eddystone)|wifi|wlan|", key(name)) for name in names]
    if None in kinds:
        raise RadiotreadError(
            f"the radio {names[kinds.index(None)]!r} is unknown: write wifi or ble, or {advice('radio=')}"
        )
    return np.array([bool(kind and kind[1]) for kind in kinds], bool)[code]


def until_repeats(starts: Ints, emitter: Ints) -> Ints:
    """Some rows that start a scan, and each further one whose emitter its scan already has."""
    begins, seen = set(starts.tolist()), set[int]()
    for row, code in enumerate(emitter.tolist()):
        if row in begins or code in seen:
            begins.add(row)
            seen.clear()
        seen.add(code)
    return np.array(sorted(begins), int)


def _changes(cells: pl.DataFrame, size: int) -> Ints:
    """The first row, and each that differs from the one above."""
    if cells.is_empty():
        return np.arange(min(size, 1))
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in cells.columns)
    return np.union1d(0, cells.select(differs.arg_true()).to_series().to_numpy())


def _split_at_repeats(starts: Ints, table: Table) -> Ints:
    """With neither ids nor times, a scan ends where the place changes or an emitter comes round again."""
    table.context.note("scans", "rows at one place, until an emitter repeats")
    begins = until_repeats(starts, coded(table.cells["emitter"])[0])
    if len(begins) > len(starts) and not any(role in table for role in (*labels.ROLES, "room")):
        raise RadiotreadError(f"nothing tells the scans apart: {advice('scan_id')}, or else {advice('time_ms')}")
    return begins


def _filled_down(runs: Table) -> Table:
    """Rows without a scan id continue the scan above, and take from it the cells that they lack."""
    blank = runs.texts("scan_id") == ""
    if not blank.any():
        return runs
    if blank[0]:
        raise RadiotreadError(f"the first row has no {runs.headers['scan_id']}: fill it in")
    runs.context.note("blank scan ids", "taken from the row above, as in merged cells")
    scan = pl.Series(np.cumsum(~blank))
    cells = runs.cells.with_columns(scan_id=strings(runs.cells["scan_id"]).set(pl.Series(blank), None))
    return replace(runs, cells=cells.select(pl.all().forward_fill().over(scan)))


def _keys(runs: Table, roles: list[str], **more: Any) -> pl.DataFrame:
    return pl.DataFrame({role: _meant(runs, role) for role in roles if role in runs} | more)


def _meant(runs: Table, role: str, exactly: bool = False) -> pl.Series:
    """What cells mean, however they are spelt: null if blank, and NaN for a coordinate that is no number."""
    if role in _COORDINATES:
        return pl.Series(runs.numbers(role), dtype=pl.Float64).set(pl.Series(~runs.filled(role)), None)
    text = strings(runs.cells[role]).str.strip_chars()
    text = text.set(text == "", None)
    return text.str.to_lowercase() if role in CASELESS and not exactly else text


def _numbered(keys: pl.DataFrame) -> Ints:
    """Number the distinct rows from 0, in order of first appearance."""
    if keys.to_series().n_unique() == len(keys):
        return np.arange(len(keys))
    first = keys.with_row_index().select(pl.col("index").first().over(keys.columns)).to_series().to_numpy()
    number: Ints = (np.cumsum(first == np.arange(len(first))) - 1)[first]
    return number
