"""Going through files, folders and frames, and keeping what each holds."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.formats import files
from radiotread.formats.context import Context, RoomFrom, Unrecognised, naming
from radiotread.formats.reading import repeats
from radiotread.formats.reading.recognition import companions, in_batches, is_auxiliary, recognised
from radiotread.formats.reading.spool import Kept, Spool
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.scans import gateways
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables.columns import key
from radiotread.formats.tables.table import Table

Source = Any  # a path, a polars or pandas frame, Scans or a Walk
_COPY = re.compile(r" ?\(\d+\)$")  # what a browser adds to the second file of a name
_THREADS = 4
_READINGS_A_SCAN = 10  # what a scan counts for in memory, beside its readings


@dataclass(frozen=True, eq=False)
class Found:
    """What one source held. `recording` is there if it was one and its motion was wanted."""

    name: str
    batches: list[Kept]
    recording: Recording | None = None
    file_bytes: int | None = None  # None unless it is a file
    one_receiver: bool = False  # its one batch is a single receiver's messages, which await the others'


@dataclass(frozen=True, eq=False)
class Search:
    """Reads all sources but the files `beside` them. Scans stay in memory, unless there is a `spool`."""

    context: Context
    motion: bool = False
    beside: Sequence[Path] = ()
    spool: Spool | None = None

    def through(self, sources: Sequence[Source]) -> list[Found]:
        """A path that is given twice is read once. Files that are passed over are counted in the context."""
        given = [Path(source) if isinstance(source, files.PATH_TYPES) else source for source in sources]
        distinct = {source.absolute() if isinstance(source, Path) else id(source): source for source in given}
        spoken_for = {other for path in distinct if isinstance(path, Path) for other in companions(path)}
        found = [each for name, source in distinct.items() if name not in spoken_for for each in self._source(source)]
        if not found:
            raise RadiotreadError("there is nothing to read: give a file, a folder or a frame")
        required = [name for name in self.context.columns.values() if name and not name.endswith("?")]
        absent = [name for name in required if key(name) not in self.context.seen]
        if absent and self.context.seen:
            raise RadiotreadError(f"the columns option names {absent[0]!r}, but no table has such a column")
        return self._once(self._receivers_joined(found))

    def _receivers_joined(self, found: list[Found]) -> list[Found]:
        """Files that are each one receiver's log make their scans together."""
        if not (logs := [each for each in found if each.one_receiver]):
            return found
        scans = gateways.gathered(Scans.join([each.batches[0]() for each in logs]))
        joined = Found(logs[0].name, [self._keep(scans)])
        return [joined if each is logs[0] else each for each in found if each is logs[0] or not each.one_receiver]

    def _once(self, found: list[Found]) -> list[Found]:
        """Without the scans that another file holds too, and without a file that holds no others."""
        copies = [each for each in found if each.file_bytes is not None]
        if len(copies) > 1:
            copies = list(compress(copies, repeats.overlapping((batch() for batch in f.batches) for f in copies)))
        if len(copies) < 2:
            return found
        prints = [repeats.fingerprints(batch() for batch in each.batches) for each in copies]
        # The larger file has more of the motion, and "walk (1)" is the copy of "walk".
        preference = [(-(each.file_bytes or 0), len(each.name)) for each in copies]
        for each, again in zip(copies, repeats.repeated(prints, preference), strict=True):
            self.context.skip("scan that another file holds too", again.sum())
            if again.any() and again.all():
                found.remove(each)
            elif again.any():
                for number, batch in enumerate(each.batches):
                    scans = batch()
                    own, again = again[: len(scans)], again[len(scans) :]
                    each.batches[number] = self._keep(scans[~own])
        return found

    def _source(self, source: Source) -> list[Found]:
        if isinstance(source, Scans):
            return [self._found("scans", source)]
        if isinstance(source, Walk):
            return [self._found("", Recording(source))]
        if hasattr(type(source), "columns"):
            with naming("frame"):
                return [self._found("frame", table_scans(Table.of(source, self.context.fresh())))]
        if not isinstance(source, Path):
            raise RadiotreadError(f"cannot read a {type(source).__name__}: see from_arrays and from_records")
        return self._folder(source) if source.is_dir() else [self._file(source)]

    def _folder(self, folder: Path) -> list[Found]:
        context, paths = self.context, files.files_in(folder)
        spoken_for = {other for path in paths for other in companions(path)}
        paths = [
            path for path in paths if path not in spoken_for and not (self.beside and path.resolve() in self.beside)
        ]

        def attempt(path: Path) -> tuple[Found | Unrecognised | None, list[tuple[str, str]]]:
            own = replace(self, context=replace(context, notes=[]))
            try:
                return None if is_auxiliary(path) else own._file(path), own.context.notes
            except Unrecognised as refusal:
                return refusal, []

        found, refusals = [], []
        # Parsing releases the interpreter's lock.
        with ThreadPoolExecutor(min(pl.thread_pool_size(), _THREADS)) as pool:
            outcomes = pool.map(lambda path, caller: caller.run(attempt, path), paths, [copy_context() for _ in paths])
            for path, (outcome, notes) in zip(paths, outcomes, strict=True):
                context.notes.extend(notes)
                if isinstance(outcome, Found):
                    found.append(outcome)
                    continue
                context.note("passed over", str(outcome or path.name))
                if outcome:
                    context.skip(f"file without scans: {path.name}")
                    refusals.append(outcome)
        if not found:
            raise RadiotreadError(f"{folder}: no file in it holds scans" + "".join(f"; {why}" for why in refusals[:1]))
        return found

    def _file(self, path: Path) -> Found:
        """In batches if it is large. What they cannot settle, the whole file may, if it is within the limits."""
        name, obstacle = files.plain_name(path).stem, None
        with naming(path):
            room, size = self._room(path), path.stat().st_size
            try:
                context = self.context.unheeded()
                if batches := in_batches(path, context, gathering=self.spool is None):
                    found = Found(name, list(self._kept(_in_room(scans, room) for scans in batches)), file_bytes=size)
                    self.context.notes.extend(_summed_up(context.notes))
                    return found
            except RadiotreadError as error:
                obstacle = error.with_traceback(None)  # which would keep the batches in memory
                self.context.note("not read in batches", str(obstacle))
            try:
                return replace(
                    self._found(name, recognised(path, self.context.fresh(), self.motion), room), file_bytes=size
                )
            except limits.OverLimit as refusal:
                raise obstacle or refusal from None

    def _room(self, path: Path) -> str:
        if (source := self.context.options.get("room_from")) is None:
            return ""
        if source not in get_args(RoomFrom):
            raise RadiotreadError(f"rooms cannot be named after a {source!r}: set room_from to file, or to folder")
        # An unpacked Sensor Logger export is a folder that stands for a file.
        own = path.resolve().parent if path.name.lower() == "metadata.csv" else path.resolve()
        self.context.note("rooms", f"named after each {source}")
        name = files.plain_name(own).stem if source == "file" else own.parent.name
        return unicodedata.normalize("NFC", _COPY.sub("", name))  # macOS keeps a name's accents apart

    def _found(self, name: str, held: Scans | Recording, room: str = "") -> Found:
        if isinstance(held, Recording):
            scans = _in_room(held.walk.scans, room)
            return Found(held.walk.walk_id, [self._keep(scans)], held if self.motion else None)
        scans = _in_room(held, room)
        if not isinstance(scans, gateways.Messages):
            return Found(name, [self._keep(scans)])
        if len(scans.emitters) == 1 and not np.isnan(scans.time_ms).all():
            return Found(name, [self._keep(scans)], one_receiver=True)
        return Found(name, [self._keep(gateways.gathered(scans))])

    def _kept(self, batches: Iterator[Scans]) -> Iterator[Kept]:
        readings = 0
        for scans in batches:
            if self.spool is None:
                readings += len(scans.readings.emitter) + _READINGS_A_SCAN * len(scans)
                limits.check(readings, limits.cells(), "readings in memory")
            yield self._keep(scans)

    def _keep(self, scans: Scans) -> Kept:
        return self.spool.keep(scans) if self.spool else lambda: scans


def _in_room(scans: Scans, room: str) -> Scans:
    return replace(scans, room=np.where(scans.room == "", room, scans.room)) if room else scans


def _summed_up(notes: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The notes of many batches as those of one file. Lists, such as of floors, are joined."""
    texts: dict[str, dict[str, None]] = {}
    for topic, text in notes:
        texts.setdefault(topic, {}).update(dict.fromkeys(text.split(", ")))
    return [(topic, ", ".join(item for item in items if item != "none") or "none") for topic, items in texts.items()]
