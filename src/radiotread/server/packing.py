"""From the library's data to stored records."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row

from radiotread.core.arrays import Floats, Ints
from radiotread.core.frames import Frame
from radiotread.core.scans import Scans
from radiotread.core.tables import position_columns
from radiotread.core.walk import Motion, Walk
from radiotread.server import encoding, shapes
from radiotread.server.intake import Entry, sensed
from radiotread.store.database import now_ms
from radiotread.store.labels import Label
from radiotread.store.records import Record

_PIECE_MS = 60_000  # motion is stored in pieces, so that deleting a span of time takes little beside it


def scan_records(
    scans: Scans, contributor: str, added: Mapping[str, Any] = {}, from_file: bool = False
) -> list[Record]:
    """What the server has `added` fills gaps, and is no part of the digest by which a scan is known.

    A scan is known by its device, time and readings, and not by names that may come from its file's. Without a time,
    its label counts in a file, and in a request its place in that very request.
    """
    entries, received_ms, made, seen = _entries(scans), now_ms(), [], Counter[tuple[bytes, str]]()
    request = _digest(entries).hex() if not from_file and np.isnan(scans.time_ms).any() else ""
    for number, sent in enumerate(entries):
        heard: Entry = {radio: sent[radio] for radio in ("wifi", "bluetooth") if radio in sent}
        entry, label = dict(added) | sent, Label.of(sent)
        device, walk_id, scan_id = (_text(entry.get(name)) for name in ("device", "walk_id", "scan_id"))
        identity = [device, sent.get("time_ms"), heard]
        if "time_ms" not in sent:
            identity = [*identity, label.x, label.y, label.room] if from_file else [request, number]
        digest = _digest(identity)
        if from_file:  # like rows of one walk are so many scans
            seen[key := (digest, walk_id if "time_ms" in sent else "")] += 1
            digest = digest if seen[key] == 1 else _digest([identity, seen[key] - 1])
        timed = "time_ms" in entry
        time_ms = entry["time_ms"] if timed else received_ms
        about = contributor, timed, scan_id or None
        made.append(Record(digest, True, label, device, walk_id, time_ms, time_ms, encoding.encoded(heard), *about))
    return made


def motion_records(motion: Motion, contributor: str, device: str, walk_id: str, kind: str = "") -> list[Record]:
    """With a `kind` of label, they are kept as long as the labels of their walk."""
    made, device, walk_id = [], _text(device), _text(walk_id)
    for piece in _pieces(motion):
        content = encoding.encoded({"motion": piece})
        span = min(float(rows[0, 0]) for rows in piece.values()), max(float(rows[-1, 0]) for rows in piece.values())
        digest = hashlib.sha256(device.encode(errors="replace") + b"\0" + content).digest()[:16]
        made.append(Record(digest, False, Label(kind), device, walk_id, *span, content, contributor))
    return made


def walk_records(walk: Walk, contributor: str) -> list[Record]:
    """A recording's scans, waypoints and motion."""
    if not (scans := scan_records(walk.scans, contributor, from_file=True)):
        return []
    first, points = scans[0]._replace(is_scan=False, scan_id=None, content=encoding.encoded({})), []
    if walk.waypoints:
        xy, floor = walk.waypoints.values[:, :2], walk.waypoints.values[:, 2]
        for time_ms, place in zip(walk.waypoints.time_ms.tolist(), _rows({}, xy, floor, walk.scans.frame), strict=True):
            digest = _digest([first.digest.hex(), time_ms])
            points.append(first._replace(digest=digest, label=Label.of(place), first_ms=time_ms, last_ms=time_ms))
    kind = next((record.label.label for record in points + scans if record.label.position), "")
    return scans + points + motion_records(walk.motion, contributor, first.device, first.walk_id, kind)


def receipt(offered: Sequence[Record], added: Sequence[Record], left_out: dict[str, int]) -> shapes.Stored:
    stored = sum(record.is_scan for record in added)
    return {"stored": stored, "duplicates": sum(record.is_scan for record in offered) - stored, "left_out": left_out}


def entry_of(row: Row[Any]) -> Entry:
    """A stored record as it is exported: a scan as `from_records` takes it, a piece of `motion`, or a waypoint."""
    sensed = encoding.decoded(row.content)
    about = {"scan_id": row.scan_id, "device": row.device, "walk_id": row.walk_id}
    time = {"time_ms": round(row.first_ms)} if row.timed and "motion" not in sensed else {}
    named = {name: value for name, value in about.items() if value}
    return sensed | named | time | Label.in_row(row).fields()


def emitters_in(content: bytes) -> set[str]:
    return {emitter for heard in encoding.decoded(content).values() for emitter in heard}


def _pieces(motion: Motion) -> list[dict[str, Floats]]:
    """Each sensor's rows in each minute that has any."""
    pieces = defaultdict[float, dict[str, Floats]](dict)
    for name, own in sensed(motion).items():
        rows, start = np.concatenate([own.time_ms[:, None], own.values], 1), 0
        while start < len(rows):
            number = float(own.time_ms[start]) // _PIECE_MS
            end = max(int(own.time_ms.searchsorted((number + 1) * _PIECE_MS)), start + 1)
            pieces[number][name], start = rows[start:end], end
    return [pieces[number] for number in sorted(pieces)]


def _entries(scans: Scans) -> list[Entry]:
    about = {name: getattr(scans, name) for name in ("scan_id", "time_ms", "device", "walk_id", "room", "building")}
    entries = _rows(about, scans.xy, scans.floor, scans.frame)
    readings = scans.readings
    columns = readings.row, scans.emitters[readings.emitter], scans.bluetooth[readings.emitter]
    values = (column.astype(float).round(2) for column in (readings.rss_dbm, readings.age_ms))
    for row, emitter, bluetooth, rss_dbm, age_ms in zip(*(c.tolist() for c in (*columns, *values)), strict=True):
        heard = entries[row].setdefault("bluetooth" if bluetooth else "wifi", {})
        heard[emitter] = {"rss_dbm": rss_dbm, "age_ms": age_ms} if age_ms else rss_dbm
    return [entry if "bluetooth" in entry else {"wifi": {}} | entry for entry in entries]


def _rows(about: dict[str, Any], xy: Floats, floor: Ints, frame: Frame | None) -> list[Entry]:
    """As the rows of a table, without the cost of making one."""
    rows: list[Entry] = [{} for _ in floor]
    for name, column in (about | position_columns(xy, floor, frame)).items():
        for row, value in zip(rows, () if frame and name in ("x_m", "y_m") else column.tolist(), strict=False):
            if value == value and value != "":  # neither NaN nor blank
                row[name] = round(value) if name in ("floor", "time_ms") else value
    return rows


def _text(value: str | None) -> str:
    return (value or "").replace("\0", "")  # PostgreSQL has no NUL


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:16]
