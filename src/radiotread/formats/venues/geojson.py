"""Venues in GeoJSON: our own few properties, the Indoor Location Competition's floors, and IMDF."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from radiotread.core.emitters import normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.venue import Floor, Plan, Venue
from radiotread.formats import files
from radiotread.formats.context import Context, naming
from radiotread.formats.tables.labels import level
from radiotread.formats.venues.pieces import NUMBER, area, features, frame_of, in_metres, merged, verified

_KINDS = ("room", "walkable", "anchor", "plan")
# IMDF's categories of unit that nobody walks in.
_SOLID = ("opentobelow", "column", "structure", "shaft", "brick", "concrete", "drywall", "glass", "wood")


def read_plain(document: Any, folder: Path, context: Context) -> Venue:
    found = features(document, context)
    if not found:
        return Venue()
    metres = str(document.get("units")).lower() in ("m", "metres", "meters")
    frame = None if metres else frame_of([geometry for _, geometry in found])
    floors = []
    for properties, geometry in found:
        try:
            floors.append(_piece(properties, in_metres(geometry, frame), folder, context))
        except RadiotreadError as error:
            raise RadiotreadError(f"feature {properties[NUMBER]}: {error}") from None
    if 0 < sum(_floor_name(properties) is None for properties, _ in found) < len(found) and any(
        f.level for f in floors
    ):
        raise RadiotreadError("some features have a floor and others none: give each one")
    return merged([Venue(tuple(floors), frame)])


def read_competition_floor(folder: Path, context: Context) -> Venue:
    """The outline's bounds span the width and height in floor_info.json. People walk between the shops."""
    info = files.json_in(folder / "floor_info.json", context)
    try:
        size = np.array([info["map_info"]["width"], info["map_info"]["height"]], float).reshape(2)
    except (LookupError, OverflowError, TypeError, ValueError):
        size = np.zeros(2)
    if not ((size > 0) & (size < 1e6)).all():
        raise RadiotreadError("floor_info.json lacks the width and height of its map_info")
    walkable, name, picture = None, folder.absolute().name, folder / "floor_image.png"
    if (folder / "geojson_map.json").exists():
        with naming("geojson_map.json"):
            found = features(files.json_in(folder / "geojson_map.json", context), context)
        if not found or found[0][0][NUMBER] > 1 or not shapely.area(found[0][1]) > 0:
            raise RadiotreadError("geojson_map.json does not begin with the floor's outline")
        low, high = np.reshape(shapely.bounds(found[0][1]), (2, 2))
        outline, *units = (shapely.transform(part, lambda p: (p - low) / (high - low) * size) for _, part in found)
        walkable = shapely.difference(area([outline]), area(units))
        if found[0][0].get("category") == "floor":
            name = str(found[0][0].get("name", name))
    corners = np.array([[0, 0], size])
    plan = Plan(verified(files.contents(picture), picture.name), corners) if picture.exists() else None
    return Venue((Floor(level(name, context), plan, walkable),))


def read_imdf(archive: Mapping[str, bytes], context: Context) -> Venue:
    """Levels are floors, by their ordinal. Units are rooms, but solid ones are cut from the walkable area."""
    levels, units = (
        features(files.parsed_json(files.utf8(archive[name], context)), context) if name in archive else []
        for name in ("level.geojson", "unit.geojson")
    )
    if not levels:
        raise RadiotreadError("IMDF needs a level.geojson with at least one level")
    frame = frame_of([geometry for _, geometry in levels + units])
    ordinals = {str(properties["id"]): level(str(properties.get("ordinal")), context) for properties, _ in levels}
    solid: dict[str, list[shapely.Geometry]] = {}
    rooms = []
    for properties, geometry in units:
        if (level_id := str(properties.get("level_id"))) not in ordinals:
            raise RadiotreadError(f"unit {properties['id']!r} is on a level that level.geojson lacks")
        if properties.get("category") in _SOLID:
            solid.setdefault(level_id, []).append(in_metres(geometry, frame))
        else:
            rooms.append((ordinals[level_id], _label(properties), in_metres(geometry, frame)))
    floors = []
    for properties, geometry in levels:
        walkable = shapely.difference(area([in_metres(geometry, frame)]), area(solid.get(str(properties["id"]), [])))
        floors.append(Floor(ordinals[str(properties["id"])], walkable=walkable))
    # Each floor may have many a "Restroom", and they are different places.
    counts, turns = Counter(room[:2] for room in rooms), Counter[tuple[int, str]]()
    for ordinal, name, geometry in rooms:
        turns[ordinal, name] += 1
        floors.append(Floor(ordinal, rooms={name + f" {turns[ordinal, name]}" * (counts[ordinal, name] > 1): geometry}))
    return merged([Venue(tuple(floors), frame)])


def _label(unit: dict[str, Any]) -> str:
    names = unit.get("name")
    name = names.get("en") or next(iter(names.values()), None) if isinstance(names, dict) else names
    return str(name or unit.get("category") or "unit")


def _floor_name(properties: dict[str, Any]) -> str | None:
    return next((str(properties[name]) for name in ("floor", "level") if properties.get(name) not in (None, "")), None)


def _piece(properties: dict[str, Any], geometry: shapely.Geometry, folder: Path, context: Context) -> Floor:
    floor, name = level(_floor_name(properties) or "0", context), str(properties.get("name") or "").strip()
    implied = "anchor" if isinstance(geometry, shapely.Point) and properties.get("emitter") else None
    implied = implied or ("plan" if properties.get("image") else "room" if name and shapely.area(geometry) else None)
    kind = str(properties.get("kind") or implied).strip().lower()
    if kind not in _KINDS:
        raise RadiotreadError(f'set its "kind" to one of {", ".join(_KINDS)}')
    if kind == "anchor":
        emitter = normalised(str(properties.get("emitter") or name))
        if not emitter or not isinstance(geometry, shapely.Point):
            raise RadiotreadError('an anchor is a Point with an "emitter"')
        return Floor(floor, anchors={emitter: shapely.get_coordinates(geometry)[0]})
    if shapely.area(area([geometry])) == 0:
        raise RadiotreadError(f"a {kind} must be a Polygon or MultiPolygon with some area")
    if kind == "plan":
        return Floor(
            floor, Plan(_picture(str(properties.get("image")), folder), np.reshape(shapely.bounds(geometry), (2, 2)))
        )
    if kind == "room" and not name:
        raise RadiotreadError('a room needs a "name"')
    return Floor(floor, rooms={name: geometry}) if kind == "room" else Floor(floor, walkable=geometry)


def _picture(name: str, folder: Path) -> bytes:
    """Pictures end up in maps and reports, so a venue file may name only those in its own folder or below."""
    path = (folder / name.replace("\\", "/")).resolve() if name.isprintable() else folder
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise RadiotreadError(f"the plan {name!r} is not a file in this file's folder or below it")
    return verified(files.contents(path), name)
