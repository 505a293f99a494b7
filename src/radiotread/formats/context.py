"""What the caller says about the input, and what the readers find out about it."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, Self, SupportsInt, TypedDict

import polars as pl

from radiotread.core.errors import RadiotreadError

RssUnit = Literal["dbm", "negated", "percent", "nmcli"]
RoomFrom = Literal["file", "folder"]


class Options(TypedDict, total=False):
    """Answers to what a file cannot settle itself. A reader that needs one refuses, and names it."""

    rss_unit: RssUnit | None
    not_heard: float | None  # the value written for an emitter that was not heard
    time_format: str | None  # s, ms, us, ns, excel, day-first, month-first, or a pattern such as %d/%m/%Y %H:%M
    floor_height_m: float | None  # turns a column of heights into floors
    floor_names: Mapping[str, int] | None  # the number of each floor whose name does not tell it
    encoding: str | None  # of text, as Python names it
    sheet: str | None  # of a workbook
    room_from: RoomFrom | None  # whose name is the room of a file's scans


class Unrecognised(RadiotreadError):
    """A file of another kind than the one wanted: an error if it was named, passed over if met in a folder."""


@dataclass(frozen=True)
class Context:
    """The reading of one source. `columns` maps a role, such as rss_dbm, to the header of the column that has it."""

    columns: Mapping[str, str] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    notes: list[tuple[str, str]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    opted_out: set[str] = field(default_factory=set)  # emitters
    seen: set[str] = field(default_factory=set)  # headers
    warnings: set[str] = field(default_factory=set)
    floors: dict[int, tuple[str, str]] = field(default_factory=dict)  # the first way in which each was named
    choices: dict[str, object] = field(default_factory=dict)
    explaining: bool = False  # warnings are then among the notes
    scans_before: int = 0  # in earlier batches of the same file

    def fresh(self) -> Self:
        """For one more source, with counts and choices of its own."""
        return replace(self, skipped=Counter(), choices={})

    def note(self, topic: str, text: str) -> None:
        self.notes.append((topic, text))

    def warn(self, text: str) -> None:
        """What the caller should know even without asking how the input was read. It is logged once."""
        if text not in self.warnings and not self.explaining:
            logging.getLogger("radiotread.formats").warning(text)
        self.warnings.add(text)

    def plain(self, columns: Mapping[str, str] | None = None, *, timed: bool = False) -> Self:
        """For a format whose headers and units are fixed, whatever the caller's tables use.

        If it is `timed` in a way that may vary, the caller's time format holds.
        """
        kept = Options(encoding=self.options.get("encoding"), floor_names=self.options.get("floor_names"))
        kept["time_format"] = self.options.get("time_format") if timed else None
        return replace(self, columns=columns or {}, options=kept, notes=[], seen=set())

    def of_places(self) -> Self:
        """For one more table, of anchors or waypoints. It keeps its positions though the scans' are to be ignored."""
        placeless = self.columns.get("x_m") == self.columns.get("lat") == ""
        return replace(
            self.fresh(), columns={role: name for role, name in self.columns.items() if name or not placeless}
        )

    def unheeded(self) -> Self:
        """For work of which nothing is noted or counted, unless `heed` takes it in."""
        return replace(self.fresh(), notes=[])

    def heed(self, other: "Context") -> None:
        self.notes.extend(other.notes)
        self.skipped.update(other.skipped)
        self.choices.update(other.choices)

    def choose(self, topic: str, choice: object) -> None:
        """Record what was inferred from many rows together. The batches of a file must agree on it."""
        self.choices.setdefault(topic, choice)

    def skip(self, reason: str, count: SupportsInt = 1) -> None:
        if count:
            self.skipped[reason] += int(count)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Turn what goes wrong with a source into one line that starts with its name."""
    try:
        yield
    except (RadiotreadError, OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        kind = Unrecognised if isinstance(error, Unrecognised) else RadiotreadError
        raise kind(f"{source}: {cause}") from None
