"""A device's past track, made from what it sent. No position is stored, so a track goes when its data does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import Engine, func, select

from radiotread.core.errors import RadiotreadError
from radiotread.core.walk import Walk
from radiotread.server.learning.reading import Stored, joined
from radiotread.store import records, versions
from radiotread.store.schema import records as table
from radiotread.store.selection import Selection
from radiotread.tracking import track

HOUR_MS = 3_600_000
LONGEST_MS, MOST_SCANS, MOST_MOTION_MS = 25 * HOUR_MS, 7200, 2 * HOUR_MS  # a day may have a change of clocks


class Wanted(NamedTuple):
    venue: str
    selection: Selection
    since_ms: float  # of arrival. Labelled scans do not expire, but their track does


def smoothed(engine: Engine, wanted: Wanted, version: int) -> pl.DataFrame:
    chosen = [*wanted.selection.of_records(wanted.venue), table.c.timed, table.c.received_ms >= wanted.since_ms]
    with engine.connect() as connection:
        span = select(func.min(table.c.first_ms), func.max(table.c.last_ms)).where(*chosen)
        from_ms, to_ms = (time_ms or 0 for time_ms in connection.execute(span).one())
    from_ms = max(from_ms, to_ms - HOUR_MS if wanted.selection.from_ms is None else wanted.selection.from_ms)
    to_ms = min(to_ms, wanted.selection.to_ms or to_ms)
    if to_ms - from_ms > LONGEST_MS:
        raise RadiotreadError("a track spans a day at most: ask for it in parts")
    chosen.append(table.c.last_ms >= from_ms)
    ids = records.ids(engine, wanted.venue, *chosen, table.c.is_scan)
    ids = ids[:: -(-len(ids) // MOST_SCANS) or 1]
    if to_ms - from_ms <= MOST_MOTION_MS:
        ids = np.union1d(ids, records.ids(engine, wanted.venue, *chosen, ~table.c.is_scan))

    radio_map = versions.unpacked(versions.content(engine, wanted.venue, version), f"version {version}")
    stored = Stored.read(engine, ids, "", None)
    scans = stored.scans[np.argsort(stored.scans.time_ms, kind="stable")]
    fixes = track(radio_map, Walk("", replace(scans, xy=scans.xy * np.nan), joined(list(stored.motion.values()))))
    return fixes.to_polars().drop("walk_id").filter(pl.col("time_ms").is_between(from_ms, to_ms))
