"""From requests to the library's data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion, Series
from radiotread.formats import cleaning, from_records
from radiotread.formats.context import Context
from radiotread.formats.recordings.assembly import series
from radiotread.server import shapes
from radiotread.store.labels import Label

Entry = dict[str, Any]  # a scan as `from_records` takes it, or a device, a walk_id and rows of "motion"
_PLAIN = {"readings", "time_ms", "device", "walk_id"}


def scans_of(sent: Sequence[shapes.Scan], **common: str | None) -> Scans:
    if len(sent) == 1 and sent[0].keys() <= _PLAIN:
        readings = sent[0]["readings"]
        if len({one["emitter"] for one in readings if "ssid" not in one}) == len(readings):
            return _plain_scan(sent[0], common)
    entries = []
    for scan in sent:
        entry: Entry = common | {name: value for name, value in scan.items() if value is not None}
        # Of an emitter named twice, the freshest reading is written last.
        for reading in sorted(entry.pop("readings"), key=lambda one: (-one.get("age_ms", 0), one["rss_dbm"])):
            entry.setdefault(reading.get("radio", "wifi"), {})[reading["emitter"]] = reading
        entries.append(entry)
    return cleaned(entries)


def _plain_scan(scan: shapes.Scan, common: Mapping[str, str | None]) -> Scans:
    """What live devices mostly send: one scan, with no label, network name or repeat. This needs no table."""
    readings = scan["readings"]
    heard = cleaning.Heard(
        np.arange(len(readings)),
        [one["emitter"] for one in readings],
        np.array([one["rss_dbm"] for one in readings], float),
        np.array([one.get("age_ms", 0) for one in readings], float),
        np.array([one.get("radio") == "bluetooth" for one in readings], bool),
    )
    about: Entry = {name: scan.get(name) or common.get(name) or "" for name in ("scan_id", "device", "walk_id")}
    time_ms = scan.get("time_ms") or np.nan
    return cleaning.cleaned(heard, np.zeros(len(readings), int), 1, Context(), time_ms=time_ms, **about)


def cleaned(entries: Sequence[Entry]) -> Scans:
    if {"metres", "degrees"} <= {Label.of(entry).label for entry in entries}:
        raise RadiotreadError("some labels are in metres and others in latitude and longitude: use one kind")
    scans = from_records([{"floor": 0} | entry for entry in entries], time_format="ms")
    scan_id = np.array([str(entry.get("scan_id", "")) for entry in entries], object)
    return replace(scans, scan_id=scan_id, time_ms=np.where(scans.time_ms == 0, np.nan, scans.time_ms))


def motion_of(rows: Mapping[str, Any]) -> Motion:
    arrays = {
        name: np.fromiter(chain.from_iterable(own), float).reshape(len(own), -1) for name, own in rows.items() if own
    }
    return Motion(**{name: series(array[:, 0], array[:, 1:], Context()) for name, array in arrays.items()})


def between(motion: Motion, from_ms: float, to_ms: float) -> Motion:
    def cut(rows: Series | None) -> Series | None:
        if rows and from_ms <= rows.time_ms[0] and rows.time_ms[-1] < to_ms:
            return rows
        return (rows and rows[slice(*rows.time_ms.searchsorted([from_ms, to_ms]))]) or None

    return Motion(*map(cut, vars(motion).values()))


def sensed(motion: Motion) -> dict[str, Series]:
    return {name: rows for name, rows in vars(motion).items() if rows}
