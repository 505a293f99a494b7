"""Times in any unit or spelling, as milliseconds."""

import re
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context
from radiotread.formats.tables.cells import BLANKS, strings
from radiotread.formats.tables.table import Table

MS_PER = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_UNIX_MS = (9.4e11, 4.2e12)  # the years 2000 to 2100: narrow enough that a time's size tells its unit
_UNIT_IN_HEADER = {"ms": r"ms\W*$", "us": r"[uµ]s\W*$", "ns": r"ns\W*$", "s": r"[\W_]s\W*$|sec"}
_ORDERS = {"day-first": ("day",), "month-first": ("month",)}
_EXCEL_DAYS_TO_1970 = 25_569
_COMPACT = r"^20\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d[0-5]\d(\d{3})?)?$"


def times_ms(table: Table) -> Floats:
    """Each row's time, NaN where it has none. A date without a zone is taken as UTC."""
    roles = [role for role in ("date", "time_ms") if role in table]
    if not roles:
        return np.full(len(table), np.nan)
    header, context = table.headers[roles[-1]], table.context
    written = strings(table.cells[roles[-1]]).str.strip_chars().fill_null("")
    if len(roles) == 2 and written.str.contains(r"^\d\d?:\d\d").any():
        written = (strings(table.cells["date"]) + " " + written).str.strip_chars().fill_null("")
    filled = written.filter(~written.str.to_lowercase().is_in(BLANKS))
    if filled.is_empty():
        return np.full(len(table), np.nan)
    if len(rounded := filled.filter(filled.str.contains(r"^\d([.,]\d{1,5})?E\+(09|1\d)$"))):
        raise RadiotreadError(f"a spreadsheet has rounded the times to {rounded[0]}: export {header!r} in full")
    given = context.options.get("time_format") or ""
    given = "" if given in _ORDERS else given
    if "%" not in given and (given or not filled.str.contains(_COMPACT).all()):
        values = table.numbers(roles[-1]).astype(float)
        if np.isfinite(values).sum() * 2 > len(filled):
            context.skip("unreadable time", len(filled) - np.isfinite(values).sum())
            return _counted(np.where(np.isfinite(values), values, np.nan), header, context)
    dates = _dated(filled.unique(maintain_order=True).to_list(), header, context)
    return np.array([dates.get(text, np.nan) for text in written.to_list()])


def _unix_ms(values: Floats) -> Floats:
    """Unix times in any unit, as milliseconds. NaN for a number that is no such time."""
    result = np.full(len(values), np.nan)
    for scale in MS_PER.values():
        fits = (values >= _UNIX_MS[0] / scale) & (values < _UNIX_MS[1] / scale)
        result[fits] = _scaled(values[fits], scale)
    return result


def _note(context: Context, kind: str) -> None:
    context.note("time", kind)
    context.choose("the kind of time, which the time_format option names", kind)


def _scaled(values: Floats, scale: float) -> Floats:
    # Dividing by a whole number, and rounding to a microsecond, keeps whole milliseconds whole.
    return values if scale == 1 else np.round(values * scale if scale > 1 else values / round(1 / scale), 3)


def _counted(values: Floats, header: str, context: Context) -> Floats:
    values = np.where(np.abs(values) < 1e20, values, np.nan)
    if (unit := context.options.get("time_format")) and unit not in _ORDERS:
        if unit not in (*MS_PER, "excel"):
            raise RadiotreadError(
                f"{unit!r} is no time format: use s, ms, us, ns, excel, day-first, month-first or a pattern"
            )
        _note(context, f"in {unit}, as told")
        return np.round((values - _EXCEL_DAYS_TO_1970) * 864e5) if unit == "excel" else _scaled(values, MS_PER[unit])
    unit = next((unit for unit, pattern in _UNIT_IN_HEADER.items() if re.search(pattern, header.lower())), None)
    unix, stated = _unix_ms(values), np.isfinite(values) & (values != 0)
    if stated.any() and np.isfinite(unix[stated]).all():
        if unit == "ms" and values[stated].max() < _UNIX_MS[0]:
            raise RadiotreadError(f"column {header!r} seems to hold Unix seconds: set time_format to s, or else to ms")
        units = [name for name, scale in MS_PER.items() if np.isclose(values * scale, unix).any()]
        _note(context, f"Unix time in {' and '.join(units)}, told by its size")
        return unix
    if unit is None and stated.any():
        example = values[stated & np.isnan(unix)][0]
        raise RadiotreadError(
            f"the unit of {example:.15g} in column {header!r} is unknown: set time_format to s, ms, us, ns or excel"
        )
    _note(context, f"in {unit or 'ms'}, on the recording's own clock")
    return _scaled(values, MS_PER[unit or "ms"])


def _dated(written: list[str], header: str, context: Context) -> dict[str, float]:
    def read(parse: Callable[[str], datetime]) -> dict[str, float] | str:
        """Every time, or else the first text that is not one."""
        result = {}
        for text in written:
            try:
                time = parse(text)
                result[text] = round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000, 3)
            except (ValueError, ArithmeticError, Warning, re.error):
                return text
        return result

    pattern = context.options.get("time_format")
    if pattern and pattern not in _ORDERS:
        readings = {pattern: read(lambda text: datetime.strptime(text, pattern))}
    else:
        readings = {"ISO 8601": read(_iso)}
        if isinstance(readings["ISO 8601"], str):
            readings = {
                f"{first} first": read(partial(_spelt, first=first))
                for first in _ORDERS.get(pattern or "", ("day", "month"))
            }
    good = [(name, dates) for name, dates in readings.items() if isinstance(dates, dict)]
    if not good:
        raise RadiotreadError(
            f"cannot read the time {next(iter(readings.values()))!r} in column {header!r}: "
            "correct it, or set time_format to PATTERN, such as '%d/%m/%Y %H:%M:%S'"
        )
    if doubtful := [text for text in written if good[0][1][text] != good[-1][1][text]]:
        raise RadiotreadError(
            f"{doubtful[0]!r} in column {header!r} may have its day or its month first: "
            "set time_format to day-first, or set time_format to month-first"
        )
    _note(context, f"dates ({good[0][0]}), in UTC unless they name a zone")
    return good[0][1]


def _iso(text: str) -> datetime:
    if text.isdigit() and len(text) > 8:
        text = f"{text[:8]}T{text[8:14]}.{text[14:]}0"
    return datetime.fromisoformat(text)


def _spelt(text: str, first: str) -> datetime:
    from dateutil import parser

    numeric = re.match(r"(\d\d?)([/.-])(\d\d?)\2\d", text)
    day_first = numeric is not None and (first == "day" or numeric[2] == ".")
    # Left alone, dateutil swaps day and month where it must, and finds a date in any lone number.
    if (numeric and int(numeric[3 if day_first else 1]) > 12) or not re.search(r"\d\D+\d", text):
        raise ValueError(text)
    with warnings.catch_warnings(action="error"):  # an unknown zone is only a warning
        return parser.parse(text, default=datetime(1970, 1, 1), dayfirst=day_first)
