"""Files, folders and frames to scans, whatever their format."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from radiotread.core import limits
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import also_skipped, without_opt_outs
from radiotread.formats.context import Context, Options
from radiotread.formats.reading.search import Search, Source
from radiotread.formats.reading.spool import Spool
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.scans.buildings import refuse_stacked
from radiotread.formats.scans.grouping import CASELESS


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


def read_batches(
    *sources: Source, columns: Mapping[str, str] | None = None, **options: Unpack[Options]
) -> Iterator[Scans]:
    """The scans that `read` gives, a batch at a time, for input that is too large for memory.

    This call reads all input into a temporary file, since a late row can change how an early one is understood. So
    it is here that bad input is refused. Each batch has its own emitters, frame and counts of what was skipped.
    """
    context = Context(columns or {}, options)
    found = Search(context, spool=Spool()).through(sources)
    kept = [(each.name, batch) for each in found for batch in each.batches]
    bluetooth, ids, origins = set[str](), list[str](), list[str]()
    spellings = _Spellings()
    for name, batch in kept:
        scans = batch()
        spellings.count(scans)
        bluetooth.update(scans.emitters[scans.bluetooth].tolist())
        limits.check(len(bluetooth), limits.EMITTERS, "emitters")
        if len(found) > 1:
            ids += scans.scan_id.tolist()
            origins += [name] * len(scans)
    distinct = iter(unique(ids, origins))

    def finished(scans: Scans, first: bool) -> Scans:
        """With what only the other batches could tell."""
        scan_id = np.array(list(islice(distinct, len(scans))), object) if len(found) > 1 else scans.scan_id
        is_bluetooth = np.array([name in bluetooth for name in scans.emitters.tolist()], bool)
        return _settled(replace(spellings.usual(scans), scan_id=scan_id, bluetooth=is_bluetooth), context, first)

    return (finished(batch(), number == 0) for number, (_, batch) in enumerate(kept))


def explain(
    *sources: Source, columns: Mapping[str, str] | None = None, **options: Unpack[Options]
) -> list[tuple[str, str]]:
    """How `read` understands some sources, as topics and texts. What several files share is said once."""
    context = Context(columns or {}, options, explaining=True)
    found = parts(sources, context, motion=True)
    scans = joined(found)
    notes = [(topic, text + f" ({n} files)" * (n > 1)) for (topic, text), n in Counter(context.notes).items()]
    named = (~scans.labelled & (scans.room != "")).sum()
    labelled = f"{scans.labelled.sum():,} of them labelled" + f" with a position and {named:,} with a room" * bool(
        named
    )
    counts = f"{len(scans):,} scans, {labelled}, and {len(scans.emitters):,} emitters"
    skipped = [("skipped", f"{count:,} x {why}") for why, count in scans.skipped.items()]
    return [*notes, ("read", counts), *skipped, *(("warning", text) for text in sorted(context.warnings))]


def parts(sources: Sequence[Source], context: Context, *, motion: bool, beside: Sequence[Path] = ()) -> list[Part]:
    """Every source, but for the files in `beside`."""
    found, result = Search(context, motion, beside).through(sources), list[Part]()
    spellings = _Spellings()
    for each in found:
        scans = Scans.join([batch() for batch in each.batches])
        each.batches.clear()  # to free their memory
        spellings.count(scans)
        result.append(Part(each.name, _settled(scans, context, first=not result), each.recording))
    return [replace(part, scans=spellings.usual(part.scans)) for part in result]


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


class _Spellings:
    """Names that differ only in case are one, and are written as most scans write them."""

    def __init__(self) -> None:
        self._counts = {field: Counter[str]() for field in CASELESS}

    def count(self, scans: Scans) -> None:
        for field, counts in self._counts.items():
            counts.update(getattr(scans, field).tolist())

    @cached_property
    def _unusual(self) -> dict[str, dict[str, str]]:
        found = {}
        for field, counts in self._counts.items():
            usual = {name.lower(): name for name, _ in reversed(counts.most_common())}
            found[field] = {name: usual[name.lower()] for name in counts if usual[name.lower()] != name}
        return found

    def usual(self, scans: Scans) -> Scans:
        changed: dict[str, Any] = {
            field: np.array([names.get(name, name) for name in getattr(scans, field).tolist()], object)
            for field, names in self._unusual.items()
            if names
        }
        return replace(scans, **changed)


def _settled(scans: Scans, context: Context, first: bool) -> Scans:
    """Without the networks that opt out in any source. The `first` scans report the files that were passed over."""
    return without_opt_outs(also_skipped(scans, context.skipped) if first else scans, context)
