"""The record of devices' stays in zones, and what it tells: events, dwell times and occupancy."""

import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from radiotread.core.arrays import ranges
from radiotread.core.errors import RadiotreadError
from radiotread.store import stays
from radiotread.store.stays import Stay

MOST_ROWS = 1_000_000  # of occupancy, counting each stay once for each step that it touches


class Ledger:
    """Stays on their way to the database. They follow from stored scans, so no request waits for them."""

    def __init__(self) -> None:
        self._unsaved = defaultdict[str, dict[int, tuple[Stay, bool]]](dict)  # each with whether it is new
        self._lock, self._saving = threading.Lock(), threading.Lock()

    def note(self, venue: str, changed: Sequence[Stay], *, just_changed: bool = True) -> None:
        """Stays that began or ended, or else ongoing ones that have only grown longer."""
        with self._lock:
            for stay in changed:
                _, new = self._unsaved[venue].get(stay.id, (stay, stay.ongoing and just_changed))
                self._unsaved[venue][stay.id] = stay, new

    def save(self, engine: Engine) -> None:
        with self._saving:
            for venue in list(self._unsaved):
                with self._lock:
                    noted = self._unsaved.pop(venue)
                begun, changed = ([stay for stay, new in noted.values() if new == kind] for kind in (True, False))
                try:
                    stays.save(engine, venue, begun, changed)
                except SQLAlchemyError:
                    with self._lock:
                        since = self._unsaved[venue]
                        since |= {key: (since.get(key, one)[0], one[1]) for key, one in noted.items()}
                    raise


def events(found: pl.DataFrame, from_ms: float, to_ms: float) -> pl.DataFrame:
    """In order of time. At one moment, leaving comes before entering."""
    leaving = found.filter(~pl.col("ongoing")).select(pl.col("to_ms").alias("time_ms"), "device", "zone")
    entering = found.select(pl.col("from_ms").alias("time_ms"), "device", "zone")
    both = pl.concat([leaving.with_columns(event=pl.lit("leave")), entering.with_columns(event=pl.lit("enter"))])
    return both.filter(pl.col("time_ms").is_between(from_ms, to_ms)).sort("time_ms", maintain_order=True)


def dwell(found: pl.DataFrame, from_ms: float, to_ms: float) -> pl.DataFrame:
    """Each device's visits to each zone, and the seconds of them that lie within the span."""
    seconds = (pl.col("to_ms") - pl.col("from_ms")).sum() / 1000
    totals = _within(found, from_ms, to_ms).group_by("device", "zone").agg(visits=pl.len(), dwell_s=seconds.round(1))
    return totals.sort("device", "dwell_s", "zone", descending=[False, True, False])


def occupancy(found: pl.DataFrame, from_ms: float, to_ms: float, step_ms: float) -> pl.DataFrame:
    """For each zone and step that had anyone: the distinct devices, their mean number, and the most at once.

    Steps begin at `from_ms`.
    """
    found = _within(found, from_ms, to_ms)
    first = ((found["from_ms"].to_numpy() - from_ms) // step_ms).astype(np.int64)
    counts = np.ceil((found["to_ms"].to_numpy() - from_ms) / step_ms).astype(np.int64) - first
    if counts.sum() > MOST_ROWS:
        raise RadiotreadError(f"over the limit of {MOST_ROWS:,} rows: ask for a longer step_s or a shorter span")
    pieces = found[np.arange(len(found)).repeat(counts)].with_columns(time_ms=from_ms + step_ms * ranges(first, counts))
    pieces = pieces.with_columns(
        from_ms=pl.max_horizontal("from_ms", "time_ms"), to_ms=pl.min_horizontal("to_ms", pl.col("time_ms") + step_ms)
    )
    # When the nth comes, n have come, and those who left by then have gone.
    came = pl.col("from_ms").sort()
    present = pl.int_range(1, pl.len() + 1) - pl.col("to_ms").sort().search_sorted(came, "right")
    mean = (pl.col("to_ms") - pl.col("from_ms")).sum() / step_ms
    steps = pieces.group_by("zone", "time_ms")
    return steps.agg(devices=pl.col("device").n_unique(), mean=mean.round(3), peak=present.max()).sort(
        "zone", "time_ms"
    )


def _within(found: pl.DataFrame, from_ms: float, to_ms: float) -> pl.DataFrame:
    clipped = found.with_columns(pl.col("from_ms", "to_ms").clip(from_ms, to_ms))
    return clipped.filter(pl.col("from_ms") < pl.col("to_ms"))
