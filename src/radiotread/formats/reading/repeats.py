"""Scans that several files hold: copies under another name, exports that overlap, and a file that was cut short."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from radiotread.core.arrays import Bools
from radiotread.core.readings import CHANCE_READINGS
from radiotread.core.scans import Scans

_UNIX_MS = 9.4e11  # later times are on a clock that all files share


def overlapping(files: Iterable[Iterable[Scans]]) -> Bools:
    """Only files whose times overlap, or that both lack some, can share a scan. Most recordings need no closer look."""
    times = (np.concatenate([np.nan_to_num(scans.time_ms, nan=-1) for scans in batches]) for batches in files)
    first, last = np.array([(own.min(initial=np.inf), own.max(initial=-np.inf)) for own in times]).T
    begun, ended = np.sort(first).searchsorted(last, "right"), np.sort(last[first <= last]).searchsorted(first)
    return np.asarray(begun - ended > 1)


def fingerprints(batches: Iterable[Scans]) -> pl.DataFrame:
    """For each scan of a file, hashes of its `moment`, `content` and `label`, which the file's name is no part of.

    The moment is the device, the radio and the time, or without a time the place in the file.
    """
    frames, before = [], 0
    for scans in batches:
        readings, timed = scans.readings, ~np.isnan(scans.time_ms)
        salt = np.array([hash(name) % (1 << 20) + 1 for name in scans.emitters.tolist()], float)
        known = {
            "device": pl.Series(scans.device, dtype=pl.String).str.to_lowercase(),
            "radio": scans.hearing(scans.bluetooth),
            "time_ms": np.where(timed, scans.time_ms, -1.0 - np.arange(before, before + len(scans))),
        }
        # Metres from degrees count from the file's own middle, which a cut moves.
        x_m, y_m = np.nan_to_num(scans.xy * (scans.frame is None)).round(2).T + 0.0
        room = pl.Series(scans.room, dtype=pl.String).str.to_lowercase()
        label = pl.DataFrame({"x": x_m, "y": y_m, "floor": np.where(scans.labelled, scans.floor, np.nan), "room": room})
        frame = pl.DataFrame(known)
        heard = readings.reduce(np.add, salt[readings.emitter] * np.round(readings.rss_dbm * 100))
        content = frame.with_columns(heard=heard).hash_rows()
        about = {
            "readings": readings.counts,
            "labelled": scans.labelled | (scans.room != ""),
            "label": label.hash_rows(),
        }
        frames.append(frame.select("time_ms", moment=frame.hash_rows(), content=content, **about))
        before += len(scans)
    return pl.concat(frames)


def repeated(files: Sequence[pl.DataFrame], preference: Sequence[tuple[int, ...]]) -> list[Bools]:
    """Which scans of each file another holds too. The file with most labels, then readings, keeps its own.

    A scan that equals another by more than chance is a repeat. Where half of a file's scans equal another file's, the
    two are one recording, and a scan of the same moment is also one that was cut short.
    """
    order = sorted(
        range(len(files)), key=lambda i: (-files[i]["labelled"].sum(), -files[i]["readings"].sum(), preference[i])
    )
    scans = pl.concat(files[i].with_row_index("row").with_columns(rank=rank) for rank, i in enumerate(order))
    first = pl.col("rank").min()
    # No label is lost, though it contradict another.
    scans = scans.with_columns(
        twin=pl.when("labelled").then(first.over("content", "label")).otherwise(first.over("content"))
    )
    marks = [np.zeros(len(file), bool) for file in files]
    again = scans.filter(pl.col("twin") < pl.col("rank"), pl.col("readings") > 0)
    for (rank,), own in again.group_by("rank"):
        file, mark = files[order[rank]], marks[order[rank]]
        sure = (own["time_ms"] > _UNIX_MS) | ((own["time_ms"] >= 0) & (own["readings"] >= CHANCE_READINGS))
        mark[own["row"].filter(sure)] = True
        twin = files[order[own["twin"].mode().sort()[0]]]
        same = pl.Series(np.isin(np.arange(len(file)), own["row"])) | (file["readings"] == 0)
        if 2 * len(own) >= (file["readings"] > 0).sum() and (sure.any() or own["readings"].sum() >= CHANCE_READINGS):
            cut = file["moment"].is_in(twin["moment"].implode()) & ~file["content"].is_in(twin["content"].implode())
            mark |= (same | (cut & (file["time_ms"] >= 0))).to_numpy()
            # The cut may have changed the last scan's time, or it may have none.
            goes_on = twin["time_ms"].abs().to_numpy().max() >= abs(file["time_ms"][-1]) and not same[-1]
            mark[-1] |= goes_on and mark[:-1].all() and file["readings"].sum() < twin["readings"].sum()
    return marks
