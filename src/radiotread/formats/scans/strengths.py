"""The ways in which tables write signal strength and "not heard"."""

from collections.abc import Callable
from functools import reduce
from typing import Any, get_args

import numpy as np

from radiotread.core.arrays import Bools, Floats
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context, RssUnit

NOT_DBM = "set rss_unit to negated if 60 means -60 dBm; percentages need percent if from Windows, or nmcli"
_SAMPLE = 200_000


def from_percent(percent: Any) -> Any:
    """Windows spreads its signal quality evenly from -100 to -50 dBm."""
    return percent / 2 - 100


def from_nmcli(percent: Any) -> Any:
    """The inverse of NetworkManager's q = 100 - trunc(100 (-40 - dBm) / 60), which is 100 from -40 dBm up."""
    return -40 - np.ceil((100 - percent) * 3 / 5)


_UNITS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "dbm": ("dBm", lambda values: values),
    "negated": ("dBm without the sign", lambda values: -np.abs(values)),
    "percent": ("percent, as on Windows", from_percent),
    "nmcli": ("percent, as nmcli gives it", from_nmcli),
}


def in_dbm(values: Floats, context: Context) -> tuple[Floats, Bools]:
    """The values in dBm, and which of them are a mark for "not heard"."""
    unit, told = context.options.get("rss_unit"), context.options.get("not_heard")
    if unit not in (None, *get_args(RssUnit)):
        raise RadiotreadError(f"rss_unit is {unit!r}: use dbm, negated, percent or nmcli")
    share = unit in ("percent", "nmcli")
    marks = [0.0] if share else [0.0, 100.0]
    # A prime stride does not fall in step with the columns of a matrix.
    sample = values[:: 1 if len(values) < _SAMPLE else 7 if len(values) < 50 * _SAMPLE else 101]
    sample = sample[np.isfinite(sample) & ~np.isin(sample, [*marks, 127, np.nan if told is None else told])]
    if unit is None and (sample > -5).sum() * 2 > len(sample):
        raise RadiotreadError(f"signal strengths such as {np.median(sample):g} are not dBm: {NOT_DBM}")
    if told is not None:
        marks.append(told)
    elif not share and len(dbm := -np.abs(sample[np.abs(sample) < 1000])):
        floor = _floor(dbm)
        context.choose("the mark for 'not heard', which the not_heard option names", floor)
        marks += [-mark if unit == "negated" else mark for mark in floor]
    lowest, highest = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    found = {mark: values == mark for mark in marks if lowest <= mark <= highest}
    meaning, convert = _UNITS[unit or "dbm"]
    context.note("signal strength", meaning)
    context.note("not heard", ", ".join(["an empty cell", *(f"{mark:g}" for mark in found if found[mark].any())]))
    return convert(values), reduce(np.logical_or, found.values(), np.zeros(len(values), bool))


def _floor(dbm: Floats) -> list[float]:
    """A constant that stands for "not heard". Real readings thin out towards the weakest; such a constant piles up."""
    lowest = float(dbm.min())
    count = int((dbm == lowest).sum())
    if lowest <= -100 and count >= 0.05 * len(dbm) and (count > 1 or lowest <= -105):
        return [lowest]
    if lowest <= -90 and count >= max(20, 0.25 * len(dbm)):
        raise RadiotreadError(
            f"{count / len(dbm):.0%} of signal strengths are {lowest:g}: set not_heard to {lowest:g} "
            "if that marks an emitter that was not heard, or set not_heard to 0 if it is a reading"
        )
    return []
