"""Going through files, folders and frames, and keeping what each holds."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.formats import files
from radiotread.formats.context import Context, Unrecognised, naming
from radiotread.formats.reading.recognition import companions, in_batches, is_auxiliary, recognised
from radiotread.formats.reading.spool import Kept, Spool
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables.columns import key
from radiotread.formats.tables.table import Table

Source = Any  # a path, a polars or pandas frame, Scans or a Walk
_THREADS = 4
_READINGS_A_SCAN = 10  # what a scan counts for in memory, beside its readings


@dataclass(frozen=True, eq=False)
class Found:
    """What one source held. `recording` is there if it was one and its motion was wanted."""

    name: str
    batches: list[Kept]
    recording: Recording | None = None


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
        found = [each for source in distinct.values() for each in self._source(source)]
        if not found:
            raise RadiotreadError("there is nothing to read: give a file, a folder or a frame")
        absent = [name for name in self.context.columns.values() if name and key(name) not in self.context.seen]
        if absent and self.context.seen:
            raise RadiotreadError(f"the columns option names {absent[0]!r}, but no table has such a column")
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
            try:
                context = replace(self.context.fresh(), notes=[])
                if batches := in_batches(path, context, gathering=self.spool is None):
                    found = Found(name, list(self._kept(batches)))
                    self.context.notes.extend(_summed_up(context.notes))
                    return found
            except RadiotreadError as error:
                obstacle = error.with_traceback(None)  # which would keep the batches in memory
                self.context.note("not read in batches", str(obstacle))
            try:
                return self._found(name, recognised(path, self.context.fresh(), self.motion))
            except limits.OverLimit as refusal:
                raise obstacle or refusal from None

    def _found(self, name: str, held: Scans | Recording) -> Found:
        if isinstance(held, Scans):
            return Found(name, [self._keep(held)])
        return Found(held.walk.walk_id, [self._keep(held.walk.scans)], held if self.motion else None)

    def _kept(self, batches: Iterator[Scans]) -> Iterator[Kept]:
        readings = 0
        for scans in batches:
            if self.spool is None:
                readings += len(scans.readings.emitter) + _READINGS_A_SCAN * len(scans)
                limits.check(readings, limits.cells(), "readings in memory")
            yield self._keep(scans)

    def _keep(self, scans: Scans) -> Kept:
        return self.spool.keep(scans) if self.spool else lambda: scans


def _summed_up(notes: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The notes of many batches as those of one file. Lists, such as of floors, are joined."""
    texts: dict[str, dict[str, None]] = {}
    for topic, text in notes:
        texts.setdefault(topic, {}).update(dict.fromkeys(text.split(", ")))
    return [(topic, ", ".join(item for item in items if item != "none") or "none") for topic, items in texts.items()]
