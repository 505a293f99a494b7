"""From readings as they were written to one clean reading for each emitter in each scan."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.emitters import WEAKEST_DBM, normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.formats.cells import strings
from radiotread.formats.context import Context

OPTED_OUT = "network opted out with _nomap"
_WINDOW_MS = 1000
_NO_NAME = {"nan", "none", "null", "n/a", "#n/a"}
_normalised = lru_cache(1 << 16)(normalised)  # the files of one site share most of their addresses


@dataclass(frozen=True, eq=False)
class Heard:
    """Raw readings. Each has the number of its scan, and an index into `names`."""

    scan: Ints
    emitter: Ints
    names: list[str]
    rss_dbm: Floats
    age_ms: Floats | None = None
    bluetooth: Bools | None = None
    packet: Bools | None = None  # one of several readings of an emitter that are to be averaged
    unheard: Bools | None = None


def coded(column: pl.Series) -> tuple[Ints, list[str]]:
    """An index for each cell, and the distinct texts that it points into."""
    column = strings(column).fill_null("")
    names = column.unique()
    limits.check(len(names), limits.EMITTERS, "emitters")
    return column.cast(pl.Enum(names)).to_physical().to_numpy(), names.to_list()


def note_opt_outs(ssid: pl.Series, emitter: pl.Series, context: Context) -> None:
    opted_out = strings(ssid).str.contains(r'(?i)_nomap["\s]*$')
    if opted_out.any():
        context.opted_out.update(map(normalised, strings(emitter).filter(opted_out).drop_nulls().unique()))


def window_end_ms(time_ms: Floats) -> Floats:
    """When a packet's scan is complete. Windows are fixed on the clock, so later packets never change a scan."""
    end: Floats = (time_ms // _WINDOW_MS + 1) * _WINDOW_MS
    return end


def cleaned(heard: Heard, size: int, context: Context, **per_scan: Any) -> Scans:
    """`size` scans, some perhaps empty. Each reading left out is counted under one reason."""
    spelt = ["" if (name := _normalised(raw)) in _NO_NAME else name for raw in heard.names]
    names = sorted({"", *spelt})
    limits.check(len(names) - 1, limits.EMITTERS, "emitters")
    index = {name: i for i, name in enumerate(names)}
    emitter, rss = np.array([index[name] for name in spelt], np.int32).take(heard.emitter), heard.rss_dbm

    kept = np.ones(len(rss), bool)
    faults = {
        "blank or hidden address": emitter == 0,
        OPTED_OUT: np.isin(emitter, [index[name] for name in context.opted_out & index.keys()]),
        "marked as not heard": heard.unheard,
        "signal strength missing or not a number": np.isnan(rss),
        "signal strength out of range": (rss >= 0) | (rss < WEAKEST_DBM),
    }
    for reason, faulty in faults.items():
        if faulty is not None and faulty.any():
            context.skip(reason, np.count_nonzero(faulty & kept))
            kept &= ~faulty
    rows = slice(None) if kept.all() else np.flatnonzero(kept)
    scan: Ints = heard.scan[rows]
    emitter, rss = emitter[rows], rss[rows]
    age = None if heard.age_ms is None else np.fmin(np.fmax(heard.age_ms[rows], 0), 1e12)
    bluetooth, used = np.zeros((2, len(names)), bool)
    used[emitter] = True
    if heard.bluetooth is not None:
        bluetooth[emitter[heard.bluetooth[rows]]] = True

    scan = scan.astype(np.int32 if size * len(names) < 2**31 else np.int64, copy=False)  # sorts twice as fast
    pair: Ints = scan * len(names) + emitter
    ordered = np.sort(pair)
    if (ordered[1:] == ordered[:-1]).any():
        packet = np.zeros(len(pair), bool) if heard.packet is None else heard.packet[rows]
        first, rss = _merged(pair, rss, age, packet, context)
        scan, emitter, age = scan[first], emitter[first], None if age is None else age[first]
    readings = Readings.from_rows(size, scan, (np.cumsum(used, dtype=np.int32) - 1).take(emitter), rss, age)
    return Scans.of(
        readings, np.array(names, object)[used], bluetooth=bluetooth[used], skipped=dict(context.skipped), **per_scan
    )


def refuse_rounded(names: list[str]) -> None:
    """A spreadsheet takes an address of digits alone, or with one E, for a number, and the address is lost."""
    suspects = [name for name in names if re.fullmatch(r"\s*(\d([.,]\d+)?[eE]\+\d+|\d{7,11}(\.0)?)\s*", name)]
    addresses = suspects and any(re.fullmatch(r"\s*[0-9a-fA-F]{12}\s*", name) for name in names)
    if damaged := [name for name in suspects if addresses or "+" in name]:
        raise RadiotreadError(
            f"a spreadsheet has turned an address into the number {min(damaged).strip()}: "
            "export it again with the emitter column as text"
        )


def _merged(pair: Ints, rss: Floats, age: Floats | None, packet: Bools, context: Context) -> tuple[Ints, Floats]:
    """The reading kept of each pair, and its strength: the mean of packets, else the freshest, then the strongest."""
    order = np.argsort(pair, kind="stable")
    starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    counts, averaged = np.diff(starts, append=len(pair)), packet[order[starts]]
    if repeats := (counts - 1)[~averaged].sum():
        context.skip("emitter repeated within a scan", repeats)
        order = np.lexsort((-rss, pair) if age is None else (-rss, age, pair))
    first = order[starts]
    return first, np.where(averaged, np.add.reduceat(rss[order], starts) / counts, rss[first])
