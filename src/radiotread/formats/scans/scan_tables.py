"""Scans from a long table, with a row for each reading, or a wide one, with a column for each emitter."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from radiotread.core.arrays import Bools, Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import Heard, cleaned, coded, note_opt_outs, refuse_rounded
from radiotread.formats.context import Unrecognised
from radiotread.formats.scans.grouping import PER_SCAN, Runs, finished_runs, is_bluetooth, run_starts
from radiotread.formats.scans.strengths import in_dbm
from radiotread.formats.tables import labels
from radiotread.formats.tables.columns import key, names_emitter
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

_PER_READING = ("emitter", "rss_dbm", "age_ms", "ssid", "radio")


class Batch(NamedTuple):
    """The scans in the first `rows` of a table. `keys` tell them apart, where rows further on could belong to them."""

    scans: Scans
    rows: int
    keys: pl.DataFrame | None = None


def table_scans(table: Table) -> Scans:
    return table_batch(table, last=True).scans


def table_batch(table: Table, *, last: bool) -> Batch:
    """Unless the table is a file's `last` block, the scans that may go on in the next one are left."""
    if "rss_dbm" not in table and (emitters := _emitter_columns(table)):
        table.context.note("layout", f"wide: a row for each scan, and {len(emitters)} columns of emitters")
        table.context.choose("the columns that hold signal strengths", emitters)
        table.describe([*PER_SCAN, *emitters])
        return Batch(_wide(table, emitters), len(table))
    table.require("emitter", "rss_dbm")
    table.context.note("layout", "long: a row for each reading")
    table.describe(PER_SCAN + _PER_READING)
    starts = run_starts(table)
    if not last and len(starts):
        finished = finished_runs(table, starts)
        table, starts = table[: starts[finished]], starts[:finished]
    runs = Runs.of(table, starts)
    return Batch(_long(table, runs), len(table), runs.keys)


def matrix_scans(matrix: Floats, names: list[str], table: Table, bluetooth: Bools | None = None) -> Scans:
    """A scan for each row of a matrix. The table has what else is known of each."""
    values = matrix.ravel("F")
    dbm, unheard = in_dbm(values, table.context)
    at = np.flatnonzero(~(unheard | np.isnan(values)))
    emitter, scan = np.divmod(at, max(len(matrix), 1))
    heard = Heard(scan, emitter, names, dbm[at], bluetooth=None if bluetooth is None else bluetooth[emitter])
    return cleaned(heard, len(matrix), table.context, **described(table, times_ms(table)))


def described(table: Table, time_ms: Floats) -> dict[str, Any]:
    """The arguments of `Scans.of`, from a table with a row for each scan."""
    place = labels.labels(table)
    known = {role: table.texts(role) for role in ("device", "walk_id", "room", "building")}
    if key(table.headers.get("room", "")) == "spaceid":  # UJIIndoorLoc writes 0 for no room
        known["room"] = np.where(known["room"] == "0", "", known["room"])
    if "scan_id" in table:
        known["scan_id"] = table.texts("scan_id")
    return {**known, "time_ms": time_ms, "xy": place.xy, "floor": place.floor, "frame": place.frame}


def _emitter_columns(table: Table) -> list[str]:
    """The columns that are named like an emitter, or hold what can only be signal strengths."""

    def holds_strengths(name: str) -> bool:
        if not table.headers[name] or table.cells[name].dtype.is_nested():
            return False
        try:
            values = table.numbers(name)
        except RadiotreadError:
            return False
        readings = values[np.isfinite(values) & (values != 0) & (values != 100)]
        if table.context.options.get("rss_unit") in ("negated", "percent"):
            readings = -np.abs(readings)
        if not len(readings):
            return bool((values == 100).any())
        return bool(((readings <= -10) & (readings >= -200)).mean() > 0.8)

    named = {name for name in table.others if names_emitter(table.headers[name])}
    found = [name for name in table.others if name in named or holds_strengths(name)]
    return found if named or (len(found) > 1 and "emitter" not in table) else []


def _wide(table: Table, emitters: list[str]) -> Scans:
    if not len(table):
        raise Unrecognised("it has no rows below its header")
    names = [re.sub(r"(?i)^rssi?[ _:-]+(?=.{12})", "", table.headers[name]) for name in emitters]
    refuse_rounded(names)
    odd = [name for name in emitters if not table.cells[name].dtype.is_numeric()]
    parsed = {name: pl.Series(table.counted_numbers(name, "signal strength")) for name in odd}
    matrix = table.cells[emitters].with_columns(**parsed).cast(pl.Float32).to_numpy(order="fortran")
    return matrix_scans(matrix, names, table)


def _long(table: Table, runs: Runs) -> Scans:
    context, cells = table.context, table.cells
    emitter, names = coded(cells["emitter"])
    refuse_rounded(names)
    if "ssid" in table:
        note_opt_outs(cells["ssid"], cells["emitter"], context)
    bluetooth = is_bluetooth(cells["radio"]) if "radio" in table else None
    # In the one precision, whether or not a block's numbers could be parsed in place.
    dbm, unheard = in_dbm(pl.Series(table.numbers("rss_dbm")).cast(pl.Float32).to_numpy(), context)
    age_ms = table.counted_numbers("age_ms", "age") if "age_ms" in table else None
    packet = runs.packet.repeat(runs.rows) if runs.packet.any() else None
    heard = Heard(runs.scan.astype(np.int32).repeat(runs.rows), emitter, names, dbm, age_ms, bluetooth, packet, unheard)
    scans, time_ms = runs.merged()
    return cleaned(heard, len(scans), context, **described(scans, time_ms))
