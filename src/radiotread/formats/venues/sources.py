"""Files and folders to one venue, whatever their format."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from radiotread.core.emitters import normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.venue import Floor, Venue
from radiotread.formats import files
from radiotread.formats.cleaning import refuse_rounded
from radiotread.formats.context import Context, Unrecognised, naming
from radiotread.formats.reading.recognition import parsed_table
from radiotread.formats.tables.columns import advice
from radiotread.formats.tables.labels import labels
from radiotread.formats.tables.table import Table
from radiotread.formats.venues.geojson import read_competition_floor, read_imdf, read_plain
from radiotread.formats.venues.pieces import merged

_COMPETITION = ("floor_info.json", "geojson_map.json")
_ANCHOR_NAMES = ("id", "name", "anchorname", "uuid")  # too common to mean an emitter in other tables
_IMDF = ("level.geojson", "unit.geojson")


def venue_in(paths: list[Path], context: Context) -> Venue:
    found = [venue for path in paths for venue in (_folder(path, context) if path.is_dir() else [_file(path, context)])]
    for reason, count in context.skipped.items():
        context.warn(f"Left out of the venue: {count:,} x {reason}")
    return merged(found)


def explain_venue(paths: list[Path], context: Context) -> list[tuple[str, str]]:
    """What each floor of a venue has, as `explain` gives its notes."""
    venue, notes = venue_in(paths, replace(context, explaining=True)), []
    for floor in venue.floors:
        has: dict[str, object] = {"a plan": floor.plan, "a walkable area": floor.walkable is not None}
        has |= {f"{len(own):,} {kind}": own for kind, own in (("rooms", floor.rooms), ("anchors", floor.anchors))}
        notes.append((f"venue, floor {floor.level}", ", ".join(filter(has.get, has))))
    return notes + [("warning", text) for text in sorted(context.warnings)]


def _folder(folder: Path, context: Context) -> list[Venue]:
    found = []
    for path in files.files_in(folder):
        # A competition floor and an IMDF folder are each read once, at their main file.
        if path.with_name(_IMDF[0]).exists() and path.with_name("manifest.json").exists():
            wanted = path.name == _IMDF[0]
        else:
            suffix = files.plain_name(path).suffix.lower()
            wanted = suffix in (".geojson", ".json", ".csv", ".xlsx", ".zip", ".imdf") and path.name != _COMPETITION[1]
        if wanted:
            try:
                found.append(_file(path, context))
            except Unrecognised:
                continue
    if not found:
        raise RadiotreadError(f"{folder}: no file in it is GeoJSON, IMDF, a competition floor or a table of anchors")
    return found


def _file(path: Path, context: Context) -> Venue:
    with naming(path):
        data = files.contents(path)
        if path.name in _COMPETITION:
            return read_competition_floor(path.parent, context)
        if path.name in _IMDF and b'"feature_type"' in files.utf8(data, context):
            beside = [path.with_name(name) for name in _IMDF]
            return read_imdf({file.name: files.contents(file) for file in beside if file.exists()}, context)
        if data.startswith(files.ZIP) and (archive := files.unzipped(data, lambda member: member.name in _IMDF)):
            return read_imdf(archive, context)
        if not data.startswith((files.ZIP, files.PARQUET)) and files.JSON.match(text := files.utf8(data, context)):
            return read_plain(files.parsed_json(text), path.parent, context)
        return _anchors(parsed_table(data, context.of_places()))


def _anchors(table: Table) -> Venue:
    if "emitter" not in table and (column := "receiver" if "receiver" in table else table.headed(*_ANCHOR_NAMES)):
        table = table.recast(emitter=column)
    table.require("emitter")
    if "rss_dbm" in table and table.headers["rss_dbm"].lower() != "level":
        raise Unrecognised("it holds signal strengths, so it is a survey and not a table of anchors")
    if "rss_dbm" in table:  # with no signal to speak of, "level" is the floor
        table = table.recast(floor="rss_dbm")
    written, place = table.texts("emitter").tolist(), labels(table)
    refuse_rounded(written)
    if np.isnan(place.xy).all():
        raise Unrecognised("anchors need x_m and y_m, or lat and lon: " + advice("x_m", "y_m"))
    floors: dict[int, Floor] = {}
    places: dict[str, list[float]] = {}
    for name, xy, floor in zip(map(normalised, written), place.xy, place.floor.tolist(), strict=True):
        if not name or np.isnan(xy).any():
            raise RadiotreadError(f"the anchor {name!r} lacks a name, a position or a floor")
        if places.setdefault(name, [*xy, floor]) != [*xy, floor]:
            raise RadiotreadError(f"the anchor {name!r} is at two places")
        floors.setdefault(floor, Floor(floor)).anchors[name] = xy
    return Venue(tuple(floors.values()), place.frame)
