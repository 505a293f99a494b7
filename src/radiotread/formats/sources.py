"""Files, folders and frames to scans, whatever their format."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.formats import files
from radiotread.formats.buildings import refuse_stacked
from radiotread.formats.cleaning import also_skipped, without_opt_outs
from radiotread.formats.columns import key
from radiotread.formats.context import Context, Options, Unrecognised, naming
from radiotread.formats.recognition import companions, is_auxiliary, recognised
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.scan_tables import table_scans
from radiotread.formats.table import Table

Source = Any  # a path, a polars or pandas frame, Scans or a Walk
_THREADS = 4


@dataclass(frozen=True, eq=False)
class Part:
    """What one source held. `recording` is there if it was one."""

    name: str
    scans: Scans
    recording: Recording | None


def read(*sources: Source, columns: Mapping[str, str] | None = None, **options: Unpack[Options]) -> Scans:
    """The scans in some files, folders or frames, in order. Recordings are labelled from their waypoints.

    `columns` maps a role to a header that is not recognised, as in `{"rss_dbm": "Pegel"}`. See `Options` for the rest.
    """
    return joined(parts(sources, Context(columns or {}, options), motion=False))


def explain(
    *sources: Source, columns: Mapping[str, str] | None = None, **options: Unpack[Options]
) -> list[tuple[str, str]]:
    """How `read` understands some sources, as topics and texts. What several files share is said once."""
    context = Context(columns or {}, options)
    found = parts(sources, context, motion=True)
    scans = joined(found)
    notes = [(topic, text + f" ({n} files)" * (n > 1)) for (topic, text), n in Counter(context.notes).items()]
    counts = f"{len(scans):,} scans, {scans.labelled.sum():,} of them labelled, and {len(scans.emitters):,} emitters"
    return [*notes, ("read", counts), *(("skipped", f"{count:,} x {why}") for why, count in scans.skipped.items())]


def parts(sources: Sequence[Source], context: Context, *, motion: bool, beside: Sequence[Path] = ()) -> list[Part]:
    """Every source, but for the files in `beside`. A network that opts out in one is taken out of all."""
    found = [part for source in _distinct(sources) for part in _read(source, context, motion, beside)]
    if not found:
        raise RadiotreadError("there is nothing to read: give a file, a folder or a frame")
    if context.seen and (
        absent := [name for name in context.columns.values() if name and key(name) not in context.seen]
    ):
        raise RadiotreadError(f"the columns option names {absent[0]!r}, but no table has such a column")
    # Files that were passed over belong to no part, so the first one reports them.
    found[0] = replace(found[0], scans=also_skipped(found[0].scans, context.skipped))
    return [replace(part, scans=without_opt_outs(part.scans, context)) for part in found]


def unique(names: list[str], qualifiers: Sequence[str]) -> list[str]:
    """The names as they are, unless some clash: those are qualified, and then numbered if need be."""
    if len(set(names)) == len(names):
        return names
    counts = Counter(names)
    names = [f"{by}:{name}" if by and counts[name] > 1 else name for name, by in zip(names, qualifiers, strict=True)]
    taken, turns = set(names), Counter[str]()
    for i, name in enumerate(names):
        turns[name] += 1
        if turns[name] > 1:
            while (numbered := f"{name}#{turns[name]}") in taken:
                turns[name] += 1
            names[i] = numbered
    return names


def joined(found: list[Part]) -> Scans:
    scans = Scans.join([part.scans for part in found])
    limits.check(len(scans.emitters), limits.EMITTERS, "emitters")
    refuse_stacked(scans)
    if len(found) == 1:
        return scans
    origins = [part.name for part in found for _ in range(len(part.scans))]
    return replace(scans, scan_id=np.array(unique(scans.scan_id.tolist(), origins), object))


def _distinct(sources: Sequence[Source]) -> list[Source]:
    """A path that is given twice is read once."""
    paths = [Path(source) if isinstance(source, files.PATH_TYPES) else source for source in sources]
    return list({path.absolute() if isinstance(path, Path) else id(path): path for path in paths}.values())


def _read(source: Source, context: Context, motion: bool, beside: Sequence[Path]) -> Iterator[Part]:
    if isinstance(source, Scans):
        yield Part("scans", source, None)
    elif isinstance(source, Walk):
        yield Part(source.walk_id, source.scans, Recording(source))
    elif hasattr(type(source), "columns"):
        with naming("frame"):
            yield Part("frame", table_scans(Table.of(source, replace(context, skipped=Counter()))), None)
    elif not isinstance(source, Path):
        raise RadiotreadError(f"cannot read a {type(source).__name__}: see from_arrays and from_records")
    elif source.is_dir():
        yield from _folder(source, context, motion, beside)
    else:
        yield _file(source, context, motion)


def _folder(folder: Path, context: Context, motion: bool, beside: Sequence[Path]) -> list[Part]:
    paths = files.files_in(folder)
    spoken_for = {other for path in paths for other in companions(path)}
    paths = [path for path in paths if path not in spoken_for and not (beside and path.resolve() in beside)]

    def attempt(path: Path) -> tuple[Part | Unrecognised | None, list[tuple[str, str]]]:
        own = replace(context, notes=[])
        try:
            return None if is_auxiliary(path) else _file(path, own, motion), own.notes
        except Unrecognised as refusal:
            return refusal, []

    found, refusals = [], []
    with ThreadPoolExecutor(min(pl.thread_pool_size(), _THREADS)) as pool:  # parsing releases the interpreter's lock
        for path, (outcome, notes) in zip(paths, pool.map(attempt, paths), strict=True):
            context.notes.extend(notes)
            if isinstance(outcome, Part):
                found.append(outcome)
                continue
            context.note("passed over", str(outcome or path.name))
            if outcome:
                context.skip(f"file without scans: {path.name}")
                refusals.append(outcome)
    if not found:
        raise RadiotreadError(f"{folder}: no file in it holds scans" + "".join(f"; {first}" for first in refusals[:1]))
    return found


def _file(path: Path, context: Context, motion: bool) -> Part:
    with naming(path):
        held = recognised(path, replace(context, skipped=Counter()), motion)
    if isinstance(held, Recording):
        return Part(held.walk.walk_id, held.walk.scans, held)
    return Part(files.plain_name(path).stem, held, None)
