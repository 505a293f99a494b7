"""The arguments and options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from radiotread.cli import console
from radiotread.core.errors import RadiotreadError

if TYPE_CHECKING:
    from radiotread.core.scans import Scans
    from radiotread.core.venue import Venue
    from radiotread.core.walk import Walk
    from radiotread.formats.context import Context

_FLAGS = {"columns": "--column", "floor_names": "--floor-name"}
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'",;])+"""  # as a shell takes it
_ONE_FILE_A_ROOM = ". If each file is of one room, use --room-from file"

MapPath = Annotated[Path, Argument(metavar="MAP", help="A map made by `fit`.")]
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Files or folders of scans, in any known format.")]
Venues = Annotated[
    list[Path] | None,
    Option("--venue", metavar="PATH", help="Plans, rooms, walkable area or anchors. May be repeated."),
]
Waypoints = Annotated[Path | None, Option(metavar="FILE", help="A table of the walks' surveyed points.")]
MotionTable = Annotated[
    Path | None, Option(metavar="FILE", help="A table of the walks' speed and heading, or raw IMU.")
]
Live = Annotated[bool, Option("--live", help="Track from the past alone, and do not smooth over the whole walk.")]
FixesFile = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help="A .csv, .parquet or .geojson file, not stdout.")
]
Report = Annotated[Path | None, Option("-o", "--output", metavar="REPORT", help="Also write an .html report.")]
Emitters = Annotated[
    list[str] | None,
    Option("--emitter", metavar="EMITTER", help="Draw this one's surface in the report. May be repeated."),
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed of all random choices.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def is_map(path: Path) -> bool:
    """By name or by its first bytes, so that a truncated map is still reported as a map."""
    if path.suffix == ".radiomap" or not path.is_file():
        return path.suffix == ".radiomap"
    with path.open("rb") as file:
        return file.read(42)[30:] == b"manifest.npy"  # where a zip archive names its first member


class RssUnit(StrEnum):
    dbm = "dbm"
    negated = "negated"
    percent = "percent"
    nmcli = "nmcli"


class RoomFrom(StrEnum):
    file = "file"
    folder = "folder"


@dataclass(frozen=True)
class Reader:
    """Reads input as the user's options say. Its fields become options of every command marked `@reading`."""

    columns: Annotated[
        list[str] | None,
        Option(
            "--column", "--columns", metavar="ROLE=HEADER", help="Name a column, as in rss_dbm=Pegel. May be repeated."
        ),
    ] = None
    rss_unit: Annotated[RssUnit | None, Option(help="The unit of signal strength, if it cannot be told.")] = None
    not_heard: Annotated[float | None, Option(metavar="VALUE", help="The value that means 'not heard'.")] = None
    time_format: Annotated[
        str | None,
        Option(metavar="FORMAT", help="s, ms, us, ns, excel, day-first, month-first, or as '%d/%m/%Y %H:%M'."),
    ] = None
    floor_height_m: Annotated[
        float | None, Option(metavar="METRES", help="Turn a column of heights into floors this far apart.")
    ] = None
    floor_names: Annotated[
        list[str] | None,
        Option("--floor-name", metavar="NAME=N", help="Number a floor, as in LM=1. May be repeated."),
    ] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="The encoding of text, such as cp1251.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    room_from: Annotated[RoomFrom | None, Option(help="Name each file's room after the file, or its folder.")] = None

    @property
    def keywords(self) -> dict[str, Any]:
        """For any reader in `radiotread.formats`."""
        columns, floors = {}, {}
        for pair in self.columns or ():
            role, equals, columns[role] = pair.partition("=")
            if not equals:
                raise RadiotreadError(f"--column takes ROLE=HEADER, as in rss_dbm=Pegel, and not {pair!r}")
        for pair in self.floor_names or ():
            if not (found := re.fullmatch(r"(.+)= *([+-]?\d{1,3})", pair)):
                raise RadiotreadError(f"--floor-name takes NAME=N, as in LM=1, and not {pair!r}")
            floors[found[1]] = int(found[2])
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {"columns": columns, "floor_names": floors}

    def context(self) -> "Context":
        from radiotread.formats.context import Context

        options: Any = self.keywords
        return Context(options.pop("columns"), options)

    def beside(self, venue: list[Path] | None) -> "Reader":
        """Knowing that a header which the venue's tables have need not be among the scans'."""
        if not (venue and self.columns):
            return self
        from radiotread.formats.tables.columns import key
        from radiotread.formats.venues.sources import venue_in

        venue_in(venue, context := self.context())
        optional = [pair + "?" * (key(pair.partition("=")[2]) in context.seen - {""}) for pair in self.columns]
        return replace(self, columns=optional)

    def scans(self, paths: list[Path]) -> "Scans":
        from radiotread.formats import read

        return read(*paths, **self.keywords)

    def batches(self, paths: list[Path]) -> "Iterator[Scans]":
        from radiotread.formats import read_batches

        return read_batches(*paths, **self.keywords)

    def walks(self, paths: list[Path], waypoints: Path | None, motion: Path | None) -> "list[Walk]":
        from radiotread.formats import read_walks

        return read_walks(*paths, waypoints=waypoints, motion=motion, **self.keywords)

    def data(self, paths: list[Path], waypoints: Path | None, motion: Path | None) -> "list[Scans | Walk]":
        from radiotread.formats import read_data

        return read_data(*paths, waypoints=waypoints, motion=motion, **self.keywords)

    def venue(self, paths: list[Path] | None) -> "Venue | None":
        from radiotread.formats import read_venue

        return read_venue(*paths, **self.keywords) if paths else None


def as_typed(message: str) -> str:
    """The readers' advice names their options as Python does. Here it becomes what to type."""
    names = "|".join(field.name for field in fields(Reader))

    def flag(name: str) -> str:
        return _FLAGS.get(name, "--" + name.replace("_", "-"))

    def advice(found: re.Match[str]) -> str:
        return "use " + " ".join(f"{flag(found[1])} {value}" for value in re.findall(rf"({_WORD})(?: and )?", found[2]))

    message = re.sub(rf"\bset ({names}) to ({_WORD}(?: and (?=\S*=){_WORD})*)", advice, message)
    return re.sub(rf"\bthe ({names}) option\b", lambda found: flag(found[1]), message)


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `reader` parameter to the user as the fields of `Reader`."""
    shared = inspect.signature(Reader).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reader"]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reader = Reader(**{name: given.pop(name) for name in shared})
        try:
            with console.readers_warnings(as_typed):
                command(reader=reader.beside(given.get("venue")), **given)
        except RadiotreadError as error:
            hint = _ONE_FILE_A_ROOM * bool(re.search(r"none of the .*scans is labelled", str(error)))
            raise RadiotreadError(as_typed(str(error)) + hint) from None

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
