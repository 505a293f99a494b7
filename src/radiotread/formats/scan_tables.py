"""Scans from a long table, with a row for each reading, or a wide one, with a column for each emitter."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats import labels
from radiotread.formats.cells import BLANKS, strings
from radiotread.formats.cleaning import Heard, cleaned, coded, note_opt_outs, refuse_rounded, window_end_ms
from radiotread.formats.columns import key, names_emitter
from radiotread.formats.context import Unrecognised
from radiotread.formats.strengths import in_dbm
from radiotread.formats.table import Table
from radiotread.formats.times import times_ms

_PER_SCAN = ("scan_id", "date", "time_ms", "device", "walk_id", *labels.ROLES, "room", "building")
_LONGEST_SCAN_MS = 60_000
_PER_READING = ("emitter", "rss_dbm", "age_ms", "ssid", "radio")


def table_scans(table: Table) -> Scans:
    if "rss_dbm" in table or not (emitters := _emitter_columns(table)):
        table.require("emitter", "rss_dbm")
        table.context.note("layout", "long: a row for each reading")
        table.describe(_PER_SCAN + _PER_READING)
        return _long(table)
    if not len(table):
        raise Unrecognised("it has no rows below its header")
    table.context.note("layout", f"wide: a row for each scan, and {len(emitters)} columns of emitters")
    table.describe([*_PER_SCAN, *emitters])
    names = [re.sub(r"(?i)^rssi?[ _:-]+(?=.{12})", "", table.headers[name]) for name in emitters]
    refuse_rounded(names)
    odd = [name for name in emitters if not table.cells[name].dtype.is_numeric()]
    parsed = {name: pl.Series(table.numbers(name)) for name in odd}
    for name in odd:
        text = strings(table.cells[name]).str.strip_chars().str.to_lowercase()
        table.context.skip("signal strength that is not a number", (parsed[name].is_nan() & ~text.is_in(BLANKS)).sum())
    matrix = table.cells[emitters].with_columns(**parsed).cast(pl.Float32).to_numpy(order="fortran")
    return matrix_scans(matrix, names, table)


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


def _long(table: Table) -> Scans:
    context, cells = table.context, table.cells
    emitter, names = coded(cells["emitter"])
    refuse_rounded(names)
    if "ssid" in table:
        note_opt_outs(cells["ssid"], cells["emitter"], context)
    bluetooth = _is_bluetooth(cells["radio"]) if "radio" in table else None
    dbm, unheard = in_dbm(table.numbers("rss_dbm"), context)
    age_ms = table.numbers("age_ms") if "age_ms" in table else None
    if age_ms is not None and not cells["age_ms"].dtype.is_numeric():
        context.skip("age that is not a number", (np.isnan(age_ms) & table.filled("age_ms")).sum())

    # The rows of a scan repeat its cells, so only the first row of each run is read further.
    roles = [role for role in _PER_SCAN if role in table]
    changes = [pl.col(role).ne_missing(pl.col(role).shift()) for role in (*roles, "radio") if role in table]
    begins = cells.lazy().select(pl.any_horizontal(pl.lit(False), *changes)).collect().to_series()
    starts = np.flatnonzero(np.append(True, begins.to_numpy()[1:])[: len(table)])
    if not {"scan_id", "time_ms"} & set(roles):
        starts = _split_at_repeats(starts, emitter, table)
    counts = np.diff(starts, append=len(table))
    runs = replace(table, cells=cells[roles], headers={role: table.headers[role] for role in roles})
    runs = runs[starts] if roles else replace(runs, cells=pl.DataFrame({"0": starts}))
    time_ms, packet = times_ms(runs), np.zeros(len(starts), bool)

    if "scan_id" in table:
        context.note("scans", f"rows with the same {table.headers['scan_id']}")
        ids = runs.texts("scan_id")
        if not all(ids) and np.count_nonzero(ids):
            context.note("blank scan ids", "taken from the row above, as in merged cells")
        runs = _filled_down(runs, ids == "")
        scan = _numbered(runs, ["scan_id", "device", "walk_id"])
    elif "time_ms" in table:
        radio = np.zeros(len(starts), bool) if bluetooth is None else bluetooth[starts]
        lone = bluetooth is None and len(starts) > 1 and len(np.unique(time_ms)) > 0.8 * len(table)
        packet = radio | lone
        time_ms = np.where(packet, window_end_ms(time_ms), time_ms)
        context.note("scans", "rows with the same time and device" + ", packets by the second" * bool(packet.any()))
        place = [] if packet.any() else list(labels.ROLES)
        scan = _numbered(runs, ["device", "walk_id", *place], time=time_ms, radio=radio)
    else:
        scan = np.arange(len(starts))
    size = int(scan.max(initial=-1)) + 1
    if size < len(starts):
        runs, time_ms = _one_row_a_scan(runs, scan, time_ms)
    packets = packet.repeat(counts) if packet.any() else None
    heard = Heard(scan.astype(np.int32).repeat(counts), emitter, names, dbm, age_ms, bluetooth, packets, unheard)
    return cleaned(heard, size, context, **described(runs, time_ms))


def _is_bluetooth(radio: pl.Series) -> Bools:
    code, names = coded(radio)
    kinds = [re.fullmatch(r"(ble|bt|bluetooth.*|i?beacon|eddystone)|wifi|wlan|", key(name)) for name in names]
    if None in kinds:
        raise RadiotreadError(f"the radio {names[kinds.index(None)]!r} is unknown: write wifi or ble")
    return np.array([bool(kind and kind[1]) for kind in kinds], bool)[code]


def _split_at_repeats(starts: Ints, emitter: Ints, table: Table) -> Ints:
    """With neither ids nor times, a scan ends where the place changes or an emitter comes round again."""
    table.context.note("scans", "rows at one place, until an emitter repeats")
    begins, seen = set(starts.tolist()), set[int]()
    for row, code in enumerate(emitter.tolist()):
        if row in begins or code in seen:
            begins.add(row)
            seen.clear()
        seen.add(code)
    if len(begins) > len(starts) and not any(role in table for role in (*labels.ROLES, "room")):
        raise RadiotreadError("nothing tells the scans apart: name a scan_id or time_ms with the columns option")
    return np.array(sorted(begins), int)


def _filled_down(runs: Table, blank: Bools) -> Table:
    """Rows without a scan id continue the scan above, and take from it the cells that they lack."""
    if not blank.any():
        return runs
    if blank[0]:
        raise RadiotreadError(f"the first row has no {runs.headers['scan_id']}: fill it in")
    scan = pl.Series(np.cumsum(~blank))
    cells = runs.cells.with_columns(scan_id=strings(runs.cells["scan_id"]).set(pl.Series(blank), None))
    return replace(runs, cells=cells.select(pl.all().forward_fill().over(scan)))


def _numbered(runs: Table, roles: list[str], **more: Any) -> Ints:
    """Number the distinct rows of some columns from 0, in order of first appearance."""
    keys = runs.cells.select(strings(runs.cells[role]).str.strip_chars() for role in roles if role in runs)
    keys = pl.DataFrame({**keys.to_dict(), **more})
    if keys.to_series().n_unique() == len(keys):
        return np.arange(len(keys))
    first = keys.with_row_index().select(pl.col("index").first().over(keys.columns)).to_series().to_numpy()
    number: Ints = (np.cumsum(first == np.arange(len(first))) - 1)[first]
    return number


def _one_row_a_scan(runs: Table, scan: Ints, time_ms: Floats) -> tuple[Table, Floats]:
    """A scan has the last time and the first label that its rows give."""
    place = [role for role in (*labels.ROLES, "room") if role in runs]
    # What cells mean is compared, and not how they are spelt.
    meant = {
        role: strings(runs.cells[role]).str.strip_chars().replace("", None)
        if role in ("floor", "room")
        else pl.Series(runs.numbers(role), nan_to_null=True)
        for role in place
    }
    groups = runs.cells.with_columns(**meant, scan=scan, time=pl.Series(time_ms, nan_to_null=True)).group_by("scan")
    merged = groups.agg(
        pl.exclude("time").drop_nulls().first(),
        pl.col("time").max(),
        span_ms=pl.col("time").max() - pl.col("time").min(),
        places=pl.max_horizontal(pl.lit(1), *(pl.col(role).drop_nulls().n_unique() for role in place)),
    ).sort("scan")
    if "scan_id" in runs and len(
        torn := merged.filter((pl.col("places") > 1) | (pl.col("span_ms") > _LONGEST_SCAN_MS))
    ):
        raise RadiotreadError(
            f"scan {torn['scan_id'][0]!r} is at more than one place, room or time: give each scan an id of its own"
        )
    return replace(runs, cells=merged), merged["time"].to_numpy()
