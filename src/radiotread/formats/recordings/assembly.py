"""The steps that every recording shares: readings into scans, and sensor rows into series."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats
from radiotread.core.scans import Scans
from radiotread.core.walk import Series, Walk
from radiotread.formats.cleaning import Heard, cleaned, coded, window_end_ms
from radiotread.formats.context import Context

DAMAGED = "damaged record"
_BURST_GAP_MS = 200


@dataclass(frozen=True, eq=False)
class Recording:
    """A walk, and the times at which its user marked a point whose position is to come from elsewhere."""

    walk: Walk
    markers_ms: Floats = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class Timed:
    """Readings of one radio. Wi-Fi readings with the same time are one scan."""

    time_ms: Floats
    emitter: pl.Series
    rss_dbm: Floats
    age_ms: Floats | None = None


def gathered(wifi: list[Timed], packets: list[Timed], walk_id: str, device: str, context: Context) -> Scans:
    """Wi-Fi scans, and separate scans of each second's Bluetooth packets, in order of time."""
    both = [*wifi, *packets, Timed(np.zeros(0), pl.Series(dtype=pl.String), np.zeros(0))]
    time_ms = np.concatenate([part.time_ms for part in both])
    bluetooth = np.arange(len(time_ms)) >= sum(len(part.time_ms) for part in wifi)
    time_ms[bluetooth] = window_end_ms(time_ms[bluetooth])
    rows = np.flatnonzero(~np.isnan(time_ms))
    context.skip(DAMAGED, len(time_ms) - len(rows))
    # In whole microseconds, doubled, which leaves the last bit for the radio.
    stamps, scan = np.unique(np.round(time_ms[rows] * 1000) * 2 + bluetooth[rows], return_inverse=True)
    emitter, names = coded(pl.concat([part.emitter for part in both]))
    rss_dbm = np.concatenate([part.rss_dbm for part in both])
    age_ms = np.concatenate([np.zeros(len(part.time_ms)) if part.age_ms is None else part.age_ms for part in both])
    heard = Heard(emitter[rows], names, rss_dbm[rows], age_ms[rows], bluetooth[rows])
    ids = [f"{walk_id}:{i}" for i in range(len(stamps))]
    known: dict[str, Any] = {"scan_id": ids, "time_ms": stamps // 2 / 1000, "walk_id": walk_id, "device": device}
    return cleaned(heard, scan, len(ids), context, heard.bluetooth, **known)


def burst_ends_ms(time_ms: Floats) -> Floats:
    """For apps that stamp each line of a Wi-Fi scan as they write it: the time of the last line of its burst."""
    times = np.unique(time_ms[~np.isnan(time_ms)])
    ends = np.append(times[np.diff(times, append=np.inf) > _BURST_GAP_MS], np.nan)
    return ends[np.searchsorted(ends, time_ms)]


def series(time_ms: Floats, values: Floats, context: Context) -> Series | None:
    """In order of time and without damaged rows. None if no row is left."""
    if not (np.abs(values).max(initial=0) < 1e15 and np.isfinite(time_ms).all()):
        whole = np.isfinite(time_ms) & (np.abs(values) < 1e15).all(1)
        context.skip(DAMAGED, len(whole) - whole.sum())
        time_ms, values = time_ms[whole], values[whole]
    order = slice(None) if (time_ms[1:] >= time_ms[:-1]).all() else np.argsort(time_ms, kind="stable")
    return Series(time_ms[order], values[order]) if len(time_ms) else None


def quaternions(rotation: Series | None) -> Series | None:
    """Unit quaternions, from four parts or from the three of Android's rotation vector."""
    if rotation is None:
        return None
    parts = rotation.values
    if parts.shape[1] == 3:
        parts = np.column_stack([parts, np.sqrt(np.maximum(0, 1 - np.einsum("ij,ij->i", parts, parts)))])
    length = np.sqrt(np.einsum("ij,ij->i", parts, parts))[:, None]
    return Series(
        rotation.time_ms, np.divide(parts, length, out=np.tile([0.0, 0, 0, 1], (len(parts), 1)), where=length > 0)
    )
