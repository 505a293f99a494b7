"""Scans and walks in the shapes that devices send them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from radiotread import Motion, Scans, Walk

SENSORS = ("acceleration", "orientation")


def singles(scans: Scans, most: int = 100) -> list[dict[str, float]]:
    """Evenly spaced scans, each as `{emitter: dBm}`."""
    own = (scans.readings[row : row + 1] for row in spaced(len(scans), most))
    return [dict(zip(scans.emitters[one.emitter], one.rss_dbm.tolist(), strict=True)) for one in own]


def spaced(count: int, most: int = 100) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def steps(walk: Walk, longest_ms: float = np.inf, sensors: Sequence[str] = SENSORS) -> Iterator[tuple[Scans, Motion]]:
    """Each scan with only its own emitters, and the motion since the scan before."""
    for row, (before_ms, now_ms) in enumerate(pairwise([-np.inf, *walk.scans.time_ms])):
        scan, since_ms = walk.scans[row : row + 1], max(before_ms, now_ms - longest_ms)
        sensed = {name: getattr(walk.motion, name) for name in sensors}
        recent = {name: rows[(rows.time_ms > since_ms) & (rows.time_ms <= now_ms)] for name, rows in sensed.items()}
        yield scan.with_emitters(np.isin(np.arange(len(scan.emitters)), scan.readings.emitter)), Motion(**recent)


def scan_json(scans: Scans, row: int, noise_db: float = 0) -> dict:
    own = scans.readings[row : row + 1]
    rss_dbm = own.rss_dbm + np.random.default_rng(row).normal(0, noise_db, len(own.rss_dbm))
    heard = zip(scans.emitters[own.emitter], rss_dbm.round().tolist(), own.age_ms.round().tolist(), strict=True)
    return {"readings": [{"emitter": name, "rss_dbm": rss, "age_ms": age} for name, rss, age in heard]}


def step_json(scan: Scans, motion: Motion) -> dict:
    sensed = {name: rows for name, rows in vars(motion).items() if rows is not None}
    return {
        "device": scan.device[0],
        "walk_id": scan.walk_id[0],
        "scans": [scan_json(scan, 0) | {"time_ms": scan.time_ms[0]}],
        "motion": {name: np.column_stack([s.time_ms, s.values]).round(5).tolist() for name, s in sensed.items()},
    }
