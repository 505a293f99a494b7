"""Who and when stand in the records alone, so they go from every map and report when a record is deleted or expires.

A stored map or report calls a device or a walk after one of its records, as "device #12" or "walk #12".
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Engine, Row, select

from radiotread.core.arrays import Ints, Texts, codes
from radiotread.core.scans import Scans
from radiotread.radio_map import RadioMap
from radiotread.store.database import chunks
from radiotread.store.holdings import NO_RECORD
from radiotread.store.records import ABOUT
from radiotread.store.schema import records

_PSEUDONYM = re.compile(r"(device|walk) #(\d{1,18})")
_WHO_AND_WHEN = "scan_id", "time_ms", "device", "walk_id"


def called(what: str, group: Ints, ids: Ints) -> Texts:
    """A pseudonym for each of some records, the same within a group."""
    first = np.full(group.max(initial=-1) + 1, ids.max(initial=0))
    np.minimum.at(first, group, ids)
    names: Texts = np.array([f"{what} #{number}" for number in first.tolist()], object)[group]
    return names


def anonymous(radio_map: RadioMap, links: Ints) -> RadioMap:
    rows = np.flatnonzero(links > NO_RECORD)
    own = radio_map.samples.scans[rows]
    device = np.where(own.device == "", "", called("device", codes(own.device), links[rows]))
    walk_id = np.where(own.walk_id == "", "", called("walk", codes(own.device, own.walk_id), links[rows]))
    return _with(radio_map, rows, "anonymous", np.nan, device, walk_id)


def named(engine: Engine, venue: str, radio_map: RadioMap, links: Ints) -> RadioMap:
    """With who and when for each sample whose record is still there."""
    found = {row.id: _who_and_when(row) for row in _records(engine, venue, links[links > NO_RECORD].tolist())}
    rows = np.flatnonzero(np.isin(links, list(found)))
    return _with(radio_map, rows, *zip(*map(found.get, links[rows].tolist()), strict=True)) if found else radio_map


def linked(engine: Engine, venue: str, scans: Scans, ids: Ints) -> Ints:
    """Find each sample of a map from elsewhere among some records, by who and when, or else by its label."""
    waiting = defaultdict(list)
    for row in _records(engine, venue, ids.tolist()):
        if row.is_scan:
            waiting[_key(*_who_and_when(row), row.x, row.y, row.room or "")].append(row.id)
    x, y = scans.frame.to_degrees(scans.xy)[::-1] if scans.frame else scans.xy.T
    samples = zip(*(getattr(scans, name) for name in _WHO_AND_WHEN), x, y, scans.room, strict=True)
    return np.array([(waiting.get(_key(*sample)) or [NO_RECORD]).pop(0) for sample in samples], np.int64)


def expired(radio_map: RadioMap, rows: Ints) -> RadioMap:
    """Without who and when in some samples that have no record."""
    own = radio_map.samples.scans[rows]
    walk_id = np.array([f"expired walk {number}" for number in codes(own.device, own.walk_id)], object)
    return _with(radio_map, rows, "anonymous", np.nan, "", walk_id)


def spell_out(engine: Engine, venue: str, told: Any) -> Any:
    """Some JSON with the real names, in its texts and as the `device` of each row that has a pseudonym's `name`."""
    numbers = {int(number) for _, number in _PSEUDONYM.findall(json.dumps(told))}
    found = {record.id: record for record in _records(engine, venue, sorted(numbers))}

    def name(match: re.Match[str]) -> str:
        if (record := found.get(int(match[2]))) is None:
            return f"a {match[1]} that is no longer stored"
        return str((match[1] == "walk" and record.walk_id) or record.device or "scans")

    def spelt(value: Any) -> Any:
        if isinstance(value, dict):
            row = {key: spelt(part) for key, part in value.items()}
            if "device" in row and (match := _PSEUDONYM.fullmatch(value.get("name", ""))):
                row["device"] = found[int(match[2])].device if int(match[2]) in found else ""
            return row
        if isinstance(value, list | tuple):
            return list(map(spelt, value))
        return _PSEUDONYM.sub(name, value) if isinstance(value, str) else value

    return spelt(told) if numbers else told


def _records(engine: Engine, venue: str, ids: list[int]) -> Iterator[Row[Any]]:
    query = select(*ABOUT).order_by(records.c.id)
    with engine.connect() as connection:
        for some in chunks(ids):
            # The venue is tested here, or SQLite would rather read all its records than look these up.
            yield from (row for row in connection.execute(query.where(records.c.id.in_(some))) if row.venue == venue)


def _who_and_when(row: Row[Any]) -> tuple[str, float, str, str]:
    return row.scan_id or "", row.first_ms if row.timed else np.nan, row.device, row.walk_id


def _key(scan_id: str, time_ms: float, device: str, walk_id: str, x: Any, y: Any, room: str) -> tuple[object, ...]:
    if np.isfinite(time_ms):
        return scan_id, device, walk_id, round(time_ms)
    return scan_id, device, walk_id, room.casefold(), *(f"{np.nan if axis is None else axis:.8f}" for axis in (x, y))


def _with(radio_map: RadioMap, rows: Ints, *values: Any) -> RadioMap:
    scans = radio_map.samples.scans
    columns = {name: getattr(scans, name).copy() for name in _WHO_AND_WHEN}
    for column, value in zip(columns.values(), values, strict=True):
        column[rows] = value
    return replace(radio_map, samples=replace(radio_map.samples, scans=replace(scans, **columns)))
