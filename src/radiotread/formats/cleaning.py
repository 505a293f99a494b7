"""From readings as they were written to one clean reading for each emitter in each scan."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.arrays import Bools, Floats, Ints, batches
from radiotread.core.emitters import WEAKEST_DBM, normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.formats.context import Context
from radiotread.formats.tables.cells import strings

_OPTED_OUT = "network opted out with _nomap"
_WINDOW_MS = 1000
_OLDEST_MS = 1e12
_PIECE = 1 << 16  # NumPy widens indices before it uses them, which is quicker in the cache
_NUMBER = re.compile(r"\s*(\d([.,]\d+)?[eE]\+\d+|\d{7,11}(\.0)?)\s*")
_NO_NAME = {"", "nan", "none", "null", "n/a", "#n/a"}
_normalised = lru_cache(1 << 16)(normalised)  # the files of one site share most of their addresses


@dataclass(frozen=True, eq=False)
class Heard:
    """Raw readings. Each has an index into `names`."""

    emitter: Ints
    names: list[str]
    rss_dbm: Floats
    age_ms: Floats | None = None
    bluetooth: Bools | None = None
    unheard: Bools | None = None


class Usable(NamedTuple):
    """Some `rows` of the raw readings. The last three fields are for each emitter."""

    rows: Ints | slice
    emitter: Ints
    rss_dbm: Floats
    age_ms: Floats | None
    names: list[str]
    bluetooth: Bools
    used: Bools


def coded(column: pl.Series) -> tuple[Ints, list[str]]:
    """An index for each cell, and the distinct texts that it points into."""
    dtype = column.dtype
    if not isinstance(dtype, pl.Categorical):
        dtype = pl.Categorical(pl.Categories.random())
        column = strings(column).cast(dtype)
    names = [name or "" for name in dtype.categories.to_series().to_list()]
    limits.check(len(names), limits.EMITTERS, "emitters")
    code = column.to_physical()
    return (code.fill_null(len(names)) if code.has_nulls() else code).to_numpy(), [*names, ""]


def note_opt_outs(ssid: pl.Series, emitter: pl.Series, context: Context) -> None:
    if ssid.null_count() == len(ssid):
        return
    opted_out = strings(ssid).str.contains(r'(?i)_nomap["\s]*$')
    if opted_out.any():
        context.opted_out.update(map(normalised, strings(emitter).filter(opted_out).drop_nulls().unique()))


def without_opt_outs(scans: Scans, context: Context) -> Scans:
    """An address that opts out once is dropped wherever it appears, under whatever network name."""
    if not context.opted_out or context.opted_out.isdisjoint(scans.emitters.tolist()):
        return scans
    kept = scans.with_emitters(np.array([name not in context.opted_out for name in scans.emitters.tolist()]))
    return also_skipped(kept, {_OPTED_OUT: len(scans.readings.emitter) - len(kept.readings.emitter)})


def also_skipped(scans: Scans, more: Mapping[str, int]) -> Scans:
    return replace(scans, skipped=dict(Counter(scans.skipped) + Counter(more)))


def window_end_ms(time_ms: Floats) -> Floats:
    """When a packet's scan is complete. Windows are fixed on the clock, so later packets never change a scan."""
    end: Floats = (time_ms // _WINDOW_MS + 1) * _WINDOW_MS
    return end


def screened(heard: Heard, context: Context) -> Usable:
    """Each reading left out is counted under one reason."""
    spelt = list(map(_normalised, heard.names))
    names = sorted(set(spelt) - _NO_NAME)
    index = {name: i for i, name in enumerate(names)}
    number, rss = np.array([index.get(name, -1) for name in spelt], np.int32), heard.rss_dbm
    emitter = np.empty(len(rss), np.int32)
    for piece in batches(len(rss), _PIECE):
        number.take(heard.emitter[piece], out=emitter[piece], mode="wrap")

    in_range = rss.min(initial=-1) >= WEAKEST_DBM and rss.max(initial=-1) < 0
    faults = {
        "blank or hidden address": emitter < 0,
        "marked as not heard": heard.unheard,
        "signal strength missing or not a number": None if in_range else np.isnan(rss),
        "signal strength out of range": None if in_range else (rss >= 0) | (rss < WEAKEST_DBM),
    }
    kept = np.ones(len(rss), bool)
    for reason, faulty in faults.items():
        if faulty is not None and faulty.any():
            context.skip(reason, np.count_nonzero(faulty & kept))
            kept &= ~faulty
    rows = slice(None) if kept.all() else np.flatnonzero(kept)
    emitter, age = emitter[rows], None if heard.age_ms is None else _plausible(heard.age_ms[rows])
    bluetooth, used = np.zeros((2, len(names)), bool)
    used[emitter] = True
    if heard.bluetooth is not None:
        bluetooth[emitter[heard.bluetooth[rows]]] = True
    return Usable(rows, emitter, rss[rows], age, names, bluetooth, used)


def assembled(
    usable: Usable, scan: Ints, size: int, context: Context, packet: Bools | None = None, **per_scan: Any
) -> Scans:
    """`size` scans, some perhaps empty. `scan` is that of each raw reading. A `packet` is averaged with its like."""
    rows, emitter, rss, age, names, bluetooth, used = usable
    scan = scan[rows].astype(np.int32 if size * len(names) < 2**31 else np.int64, copy=False)  # sorts twice as fast
    pair: Ints = scan * len(names)
    pair += emitter
    pair.sort()
    if (pair[1:] == pair[:-1]).any():
        averaged = np.zeros(len(pair), bool) if packet is None else packet[rows]
        first, rss = _merged(scan * len(names) + emitter, rss, age, averaged, context)
        scan, emitter, age = scan[first], emitter[first], None if age is None else age[first]
    readings = Readings.from_rows(size, scan, emitter, rss, age)
    if "scan_id" not in per_scan:
        per_scan["scan_id"] = list(map(str, range(context.scans_before, context.scans_before + size)))
    scans = Scans.of(readings, names, bluetooth=bluetooth, skipped=dict(context.skipped), **per_scan)
    return scans if used.all() else scans.with_emitters(used)


def cleaned(
    heard: Heard, scan: Ints, size: int, context: Context, packet: Bools | None = None, **per_scan: Any
) -> Scans:
    return assembled(screened(heard, context), scan, size, context, packet, **per_scan)


def refuse_rounded(names: list[str]) -> None:
    """A spreadsheet takes an address of digits alone, or with one E, for a number, and the address is lost."""
    suspects = list(filter(_NUMBER.fullmatch, names))
    addresses = suspects and any(re.fullmatch(r"\s*[0-9a-fA-F]{12}\s*", name) for name in names)
    if damaged := [name for name in suspects if addresses or "+" in name]:
        raise RadiotreadError(
            f"a spreadsheet has turned an address into the number {min(damaged).strip()}: "
            "export it again with the emitter column as text"
        )


def _plausible(age_ms: Floats) -> Floats:
    """An age that is unknown or negative is 0."""
    if age_ms.min(initial=0) >= 0 and age_ms.max(initial=0) <= _OLDEST_MS:
        return age_ms
    return np.fmin(np.fmax(age_ms, 0), _OLDEST_MS)


def _merged(pair: Ints, rss: Floats, age: Floats | None, packet: Bools, context: Context) -> tuple[Ints, Floats]:
    """The reading kept of each pair, and its strength: the mean of packets, else the freshest, then the strongest."""
    order = np.argsort(pair)
    starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    counts, averaged = np.diff(starts, append=len(pair)), packet[order[starts]]
    context.skip("emitter repeated within a scan", (counts - 1)[~averaged].sum())
    contested = ((counts > 1) & ~averaged).repeat(counts)
    rivals = order[contested]
    order[contested] = rivals[np.lexsort([key[rivals] for key in (-rss, age, pair) if key is not None])]
    first = order[starts]
    return first, np.where(averaged, np.add.reduceat(rss[order], starts, dtype=float) / counts, rss[first])
