"""Walks from recordings and tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from radiotread.core.arrays import codes, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Series, Walk
from radiotread.formats import files
from radiotread.formats.cleaning import also_skipped
from radiotread.formats.context import Context, Options
from radiotread.formats.reading.companion_tables import Companion, device_of, with_motion, with_waypoints
from radiotread.formats.reading.search import Source
from radiotread.formats.reading.sources import Part, joined, parts, unique
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.tables.columns import advice


def read_walks(
    *sources: Source,
    waypoints: Source | None = None,
    motion: Source | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> list[Walk]:
    """A walk for each recording, and for each walk_id and device of a table. Times are on each one's own clock.

    `waypoints` and `motion` are tables, as files or frames, whose walk_id or device says which walk a row is for.
    """
    context = Context(columns or {}, options)
    given = [(motion, with_motion), (waypoints, with_waypoints)]
    companions = [Companion(source, attach, context) for source, attach in given if source is not None]
    beside = [Path(source).resolve() for source, _ in given if isinstance(source, files.PATH_TYPES)]
    found = [(part.name, each) for part in parts(sources, context, motion=True, beside=beside) for each in _split(part)]
    recordings = [recording for _, recording in found]
    for companion in companions:
        recordings = companion.attached_to(recordings)
    return _named([(name, recording.walk) for (name, _), recording in zip(found, recordings, strict=True)])


def read_data(
    *sources: Source,
    waypoints: Source | None = None,
    motion: Source | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> list[Scans | Walk]:
    """What `fit` and `update` can use: recordings as walks, and tables as scans unless they have companions."""
    if waypoints is not None or motion is not None:
        return [*read_walks(*sources, waypoints=waypoints, motion=motion, columns=columns, **options)]
    found = parts(sources, Context(columns or {}, options), motion=True)
    tables = [part for part in found if part.recording is None]
    walks = _named([(part.name, each.walk) for part in found if part.recording is not None for each in _split(part)])
    return [*([joined(tables)] if tables else []), *walks]


def _named(found: list[tuple[str, Walk]]) -> list[Walk]:
    """Walks whose ids clash take their device's name too if they are of one source, and else their source's."""
    together = Counter((name, walk.walk_id) for name, walk in found)
    qualifiers = [
        device_of(walk) if together[name, walk.walk_id] > 1 else name * (name != walk.walk_id) for name, walk in found
    ]
    names = unique([walk.walk_id for _, walk in found], qualifiers)
    return [
        replace(walk, walk_id=name, scans=replace(walk.scans, walk_id=np.full(len(walk.scans), name, object)))
        for (_, walk), name in zip(found, names, strict=True)
    ]


def _split(part: Part) -> list[Recording]:
    """The labelled scans of a table stand for its waypoints."""
    if part.recording is not None:
        return [replace(part.recording, walk=replace(part.recording.walk, scans=part.scans))]
    timed = ~np.isnan(part.scans.time_ms)
    if len(timed) and not timed.any():
        raise RadiotreadError(f"{part.name}: a walk needs times: {advice('time_ms')}")
    scans = also_skipped(part.scans[timed], {"scan without a time": int((~timed).sum())})
    names = np.where(scans.walk_id != "", scans.walk_id, np.where(scans.device != "", scans.device, part.name))
    # Phones that share a walk_id each have steps of their own. Where there is only one, a blank cell is that one.
    devices = scans.device.copy()
    for rows in members(codes(names)):
        if len(named := set(devices[rows].tolist()) - {""}) == 1:
            devices[rows] = named.pop()
    scans, recordings = replace(scans, device=devices), list[Recording]()
    for rows in sorted(members(codes(names, devices)), key=lambda rows: rows[0]):
        own = scans[rows[np.argsort(scans.time_ms[rows], kind="stable")]]
        own = replace(own, skipped={}) if recordings else own
        points = Series(own.time_ms, np.column_stack([own.xy, own.floor]))[own.labelled]
        recordings.append(Recording(Walk(names[rows[0]], own, waypoints=points or None)))
    return recordings or [Recording(Walk(part.name, scans))]
