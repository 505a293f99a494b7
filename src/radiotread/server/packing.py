"""From the library's data to stored records, and back."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from radiotread.core.arrays import codes, members
from radiotread.core.scans import Scans
from radiotread.core.tables import position_columns, table
from radiotread.core.walk import Motion, Series, Walk
from radiotread.server import shapes
from radiotread.server.intake import Entry, between, cleaned, label_kind, motion_of, sensed
from radiotread.store.database import now_ms
from radiotread.store.records import Record

_PIECE_MS = 60_000  # motion is stored in pieces, so that deleting a span of time takes little beside it


def scan_records(scans: Scans, added: Mapping[str, Any]) -> list[Record]:
    """What the server has `added` fills gaps, and is no part of the digest by which a retry is known."""
    entries, received_ms, made = _entries(scans), now_ms(), []
    whole = _digest(entries).hex() if np.isnan(scans.time_ms).any() else ""
    for number, sent in enumerate(entries):
        # Without a time, only the same place in the same request tells a retry from a like scan.
        digest = _digest(sent if "time_ms" in sent else [whole, number])
        entry = dict(added) | sent if label_kind(sent) in ("", "room") else {"walk_id": added.get("walk_id")} | sent
        time_ms: float = entry.get("time_ms") or received_ms
        made.append(_record(digest, entry, label_kind(entry), time_ms, time_ms))
    return made


def motion_records(motion: Motion, device: str, walk_id: str, label: str = "") -> list[Record]:
    made = []
    for number in np.unique(np.concatenate([[], *(rows.time_ms // _PIECE_MS for rows in sensed(motion).values())])):
        piece = sensed(between(motion, number * _PIECE_MS, (number + 1) * _PIECE_MS))
        rows = {name: np.column_stack([own.time_ms, own.values]).round(5).tolist() for name, own in piece.items()}
        span = min(own[0][0] for own in rows.values()), max(own[-1][0] for own in rows.values())
        entry = {"device": device, "walk_id": walk_id, "motion": rows}
        made.append(_record(_digest([device, rows]), entry, label, *span))
    return made


def receipt(offered: Sequence[Record], added: Sequence[Record], left_out: dict[str, int]) -> shapes.Stored:
    stored = sum(record.is_scan for record in added)
    return {"stored": stored, "duplicates": sum(record.is_scan for record in offered) - stored, "left_out": left_out}


def data_of(pages: Iterable[Sequence[str]]) -> list[Scans | Walk]:
    """Stored records as `fit` and `update` take them. Scans with motion are walks, and their labels waypoints."""
    parts, pieces = [], defaultdict(list)
    for page in pages:
        entries = list(map(json.loads, page))
        for entry in entries:
            if "motion" in entry:
                pieces[entry.get("device", ""), entry.get("walk_id", "")].append(motion_of(entry["motion"]))
        parts.append(cleaned([entry for entry in entries if "motion" not in entry]))
    if not (scans := Scans.join(parts) if parts else None):
        return []
    walks, loose = [], np.ones(len(scans), bool)
    for rows in members(codes(scans.device, scans.walk_id)):
        rows = rows[np.isfinite(scans.time_ms[rows])]
        if len(rows) and (own := pieces.get((scans.device[rows[0]], scans.walk_id[rows[0]]))):
            walked, loose[rows] = scans[rows[np.argsort(scans.time_ms[rows], kind="stable")]], False
            waypoints = Series(walked.time_ms, np.column_stack([walked.xy, walked.floor]))[walked.labelled]
            walks.append(Walk(walked.walk_id[0], walked, _joined(own), waypoints or None))
    return [*([scans[loose]] if loose.any() else []), *walks]


def _joined(pieces: Sequence[Motion]) -> Motion:
    by_sensor = defaultdict(list)
    for piece in pieces:
        for name, rows in sensed(piece).items():
            by_sensor[name].append(np.column_stack([rows.time_ms, rows.values]))
    whole = {name: np.unique(np.vstack(parts), axis=0) for name, parts in by_sensor.items()}
    return Motion(**{name: Series(rows[:, 0], rows[:, 1:]) for name, rows in whole.items()})


def _entries(scans: Scans) -> list[Entry]:
    about = {name: getattr(scans, name) for name in ("scan_id", "time_ms", "device", "walk_id", "room", "building")}
    rows = table(about | position_columns(scans.xy, scans.floor, scans.frame)).drop(["x_m", "y_m"] * bool(scans.frame))
    entries = [{name: value for name, value in row.items() if value is not None} for row in rows.iter_rows(named=True)]
    readings = scans.readings
    columns = readings.row, scans.emitters[readings.emitter], scans.bluetooth[readings.emitter]
    values = (column.astype(float).round(2) for column in (readings.rss_dbm, readings.age_ms))
    for row, emitter, bluetooth, rss_dbm, age_ms in zip(*(c.tolist() for c in (*columns, *values)), strict=True):
        heard = entries[row].setdefault("bluetooth" if bluetooth else "wifi", {})
        heard[emitter] = {"rss_dbm": rss_dbm, "age_ms": age_ms} if age_ms else rss_dbm
    return [entry if "bluetooth" in entry else {"wifi": {}} | entry for entry in entries]


def _record(digest: bytes, entry: Entry, label: str, first_ms: float, last_ms: float) -> Record:
    entry = {name: value for name, value in entry.items() if value is not None}
    device, walk_id = (entry.get(name, "").replace("\0", "") for name in ("device", "walk_id"))  # PostgreSQL has no NUL
    content = json.dumps(entry, separators=(",", ":"))
    return Record(digest, "motion" not in entry, label, device, walk_id, first_ms, last_ms, content)


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:16]
