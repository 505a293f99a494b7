"""Scans that several files hold: copies under another name, exports that overlap, and a file that was cut short."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from radiotread.core.arrays import Bools
from radiotread.core.readings import CHANCE_READINGS
from radiotread.core.scans import Scans

_UNIX_MS = 9.4e11  # later times are on a clock that all files share


def fingerprints(batches: Iterable[Scans]) -> pl.DataFrame:
    """For each scan of a file, a hash of its `moment` and one of its `content`, which the file's name is no part of.

    The moment is the device, the radio and the time. Without a time, it is the place in the file and the label.
    """
    frames, before = [], 0
    for scans in batches:
        readings, timed = scans.readings, ~np.isnan(scans.time_ms)
        salt = np.array([hash(name) % (1 << 20) + 1 for name in scans.emitters.tolist()], float)
        known = {
            "device": pl.Series(scans.device, dtype=pl.String).str.to_lowercase(),
            "radio": scans.hearing(scans.bluetooth),
            "time_ms": np.where(timed, scans.time_ms, -1.0 - np.arange(before, before + len(scans))),
            "room": pl.Series(np.where(timed, "", scans.room), dtype=pl.String),
            "place": np.where(timed | bool(scans.frame), 0, np.nan_to_num(scans.xy) @ [1, np.pi] + np.e * scans.floor),
        }
        frame = pl.DataFrame(known)
        heard = readings.reduce(np.add, salt[readings.emitter] * np.round(readings.rss_dbm * 100))
        content = frame.with_columns(heard=heard).hash_rows()
        about = {"readings": readings.counts, "labelled": scans.labelled | (scans.room != "")}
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
    scans = scans.with_columns(twin=pl.col("rank").min().over("content"))
    marks = [np.zeros(len(file), bool) for file in files]
    again = scans.filter(pl.col("twin") < pl.col("rank"), pl.col("readings") > 0)
    for (rank,), own in again.group_by("rank"):
        file, mark = files[order[rank]], marks[order[rank]]
        sure = (own["time_ms"] > _UNIX_MS) | ((own["time_ms"] >= 0) & (own["readings"] >= CHANCE_READINGS))
        mark[own["row"].filter(sure)] = True
        twin = files[order[own["twin"].mode().sort()[0]]]
        same = file["content"].is_in(twin["content"].implode())
        if 2 * same.sum() >= len(file) and (sure.any() or own["readings"].sum() >= CHANCE_READINGS):
            mark |= (same | (file["moment"].is_in(twin["moment"].implode()) & (file["time_ms"] >= 0))).to_numpy()
            # The cut may have changed the last scan's time, or it may have none.
            goes_on = twin["time_ms"].abs().to_numpy().max() >= abs(file["time_ms"][-1]) and not same[-1]
            mark[-1] |= goes_on and mark[:-1].all() and file["readings"].sum() < twin["readings"].sum()
    return marks
