"""Scans from a wide table, which has a row for each scan and a column for each emitter."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from radiotread.core.arrays import Bools, Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import Heard, cleaned, refuse_rounded
from radiotread.formats.context import Unrecognised
from radiotread.formats.scans.described import described
from radiotread.formats.scans.grouping import PER_SCAN
from radiotread.formats.scans.strengths import NOT_DBM, in_dbm
from radiotread.formats.tables.columns import advice, key, names_emitter
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

_SIGNAL = re.compile(r"rssi?|dbm|signal|strength")
# Those that best stand for an emitter come first.
_STATISTICS = (
    *("mean", "average", "avg", "median", "filtered", "smoothed", "kalman", "mode", "maximum", "max", "minimum", "min"),
    *("stddev", "stdev", "std", "variance", "var", "range", "count", "q1", "q3"),
)
_STATISTIC = re.compile(rf"({'|'.join(_STATISTICS)})(.*)|(.*?)({'|'.join(_STATISTICS)})")
_LISTED = 24


def emitter_columns(table: Table) -> list[str]:
    """The columns that are named like an emitter, or hold what can only be signal strengths."""
    named = {name for name in table.others if names_emitter(table.headers[name])}
    if "emitter" in table and not named:
        return []
    rest = [name for name in table.others if name not in named and table.headers[name]]
    said = [name for name in rest if _SIGNAL.search(key(table.headers[name]))]
    if table.context.options.get("rss_unit") in (None, "dbm"):
        found = named | {name for name in rest if _holds_strengths(table, name, sign=-1)}
    else:  # Much else is a positive number, so the headers decide if they can.
        found = named | {name for name in (said if len(said) > 1 else rest) if _holds_strengths(table, name, sign=0)}
    if named or len(found) > 1:
        return [name for name in table.others if name in found]
    if len(positive := [name for name in rest if _holds_strengths(table, name, sign=1)]) > 1:
        # A folder may hold any table of numbers.
        refusal = RadiotreadError if len(set(positive) & set(said)) > 1 else Unrecognised
        raise refusal(
            f"the numbers in {table.headers[positive[0]]!r} are not dBm: {NOT_DBM}. "
            f"If a row is one reading, {advice('emitter', 'rss_dbm')}"
        )
    return []


def wide_scans(table: Table, candidates: list[str]) -> Scans:
    context, emitters = table.context, _without_statistics(table, candidates)
    headers = [table.headers[name] for name in emitters]
    context.note("layout", f"wide: a row for each scan, and {len(emitters)} columns of emitters")
    context.note("emitter columns", _listed(headers))
    context.choose("the columns that hold signal strengths", emitters)
    table.describe([*PER_SCAN, *emitters])
    if not len(table):
        raise Unrecognised("it has no rows below its header")
    names = [re.sub(r"(?i)^rssi?[ _:-]+(?=.{12})", "", header) for header in headers]
    refuse_rounded(names)
    odd = [name for name in emitters if not table.cells[name].dtype.is_numeric()]
    parsed = {name: pl.Series(table.counted_numbers(name, "signal strength")) for name in odd}
    matrix = table.cells[emitters].with_columns(**parsed).cast(pl.Float32).to_numpy(order="fortran")
    if context.skipped["signal strength that is not a number"] and np.isnan(matrix).all():
        raise Unrecognised(f"column {headers[0]!r} is named like an emitter, but holds no numbers")
    return matrix_scans(matrix, names, table)


def matrix_scans(matrix: Floats, names: list[str], table: Table, bluetooth: Bools | None = None) -> Scans:
    """A scan for each row of a matrix. The table has what else is known of each."""
    values = matrix.ravel("F")
    dbm, unheard = in_dbm(values, table.context)
    at = np.flatnonzero(~(unheard | np.isnan(values)))
    emitter, scan = np.divmod(at, max(len(matrix), 1))
    heard = Heard(emitter, names, dbm[at], bluetooth=None if bluetooth is None else bluetooth[emitter])
    return cleaned(heard, scan, len(matrix), table.context, **described(table, times_ms(table)))


def _holds_strengths(table: Table, name: str, sign: int) -> bool:
    """Whether a column's numbers have that sign, or either if it is 0, and the size of a signal strength."""
    if table.cells[name].dtype.is_nested():
        return False
    try:
        values = table.numbers(name)
    except RadiotreadError:
        return False
    readings = values[np.isfinite(values) & (values != 0) & (values != 100)]
    if not len(readings):
        return sign <= 0 and bool((values == 100).any())
    size = readings * sign if sign else np.abs(readings)
    return bool(((size >= 10) & (size <= 200)).mean() > 0.8)


def _without_statistics(table: Table, candidates: list[str]) -> list[str]:
    """One column for each emitter: its readings, or else their mean. More would count the same evidence again."""
    ranks: dict[str, dict[str, int]] = defaultdict(dict)
    for name in candidates:
        stem, rank = _SIGNAL.sub("", key(table.headers[name])), -1
        if found := _STATISTIC.fullmatch(stem):
            stem, rank = found[2] or found[3] or "", _STATISTICS.index(found[1] or found[4])
        ranks[stem][name] = rank
    derived = {
        name
        for stem, own in ranks.items()
        for name, rank in own.items()
        if rank > min(own.values()) or (rank >= 0 and not stem and len(ranks) > 1)  # as max_rssi, over all emitters
    }
    if derived:
        headers = _listed([table.headers[name] for name in candidates if name in derived])
        table.context.warn(f"Columns that seem to be derived from others were not taken for emitters: {headers}")
    return [name for name in candidates if name not in derived]


def _listed(headers: list[str]) -> str:
    """In a long list, those that are not named like an emitter matter most."""
    if len(headers) <= _LISTED:
        return ", ".join(headers)
    return ", ".join(sorted(headers, key=names_emitter)[:_LISTED]) + f" and {len(headers) - _LISTED:,} more"
