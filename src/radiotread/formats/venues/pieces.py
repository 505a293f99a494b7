"""The pieces that venue files hold, and how they make one venue."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame
from radiotread.core.venue import PLAN_TYPES, Floor, Venue
from radiotread.formats.context import Context, Unrecognised

NUMBER = "Number"  # among a feature's properties: its place in the file
_MALFORMED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError, ShapelyError)


def features(document: Any, context: Context) -> list[tuple[dict[str, Any], shapely.Geometry]]:
    """Each GeoJSON feature that has a geometry, with its properties under lower-case names and its id among them."""
    if not isinstance(document, dict) or document.get("type") not in ("FeatureCollection", "Feature"):
        raise Unrecognised("it is not a GeoJSON FeatureCollection")
    listed = [document] if document["type"] == "Feature" else document.get("features")
    if not isinstance(listed, list):
        raise RadiotreadError('its "features" is not a list')
    found: list[tuple[dict[str, Any], shapely.Geometry]] = []
    for number, feature in enumerate(listed, 1):
        try:
            if _is_empty(feature["geometry"]):
                continue
            with np.errstate(invalid="ignore"):
                geometry = shapely.force_2d(shape(feature["geometry"]))
            properties = {name.strip().lower(): value for name, value in (feature.get("properties") or {}).items()}
        except _MALFORMED:
            raise RadiotreadError(f"feature {number} is not valid GeoJSON") from None
        if not (np.abs(shapely.get_coordinates(geometry)) < 1e8).all():
            raise RadiotreadError(f"feature {number} has impossible coordinates")
        found.append(({"id": feature.get("id"), **properties, NUMBER: number}, geometry))
    context.skip("feature without a geometry", len(listed) - len(found))
    return found


def _is_empty(geometry: Any) -> bool:
    """Whether there is no number anywhere in it. Editors leave such features behind."""
    if isinstance(geometry, dict):
        return _is_empty(geometry.get("coordinates")) and _is_empty(geometry.get("geometries"))
    return geometry is None or (isinstance(geometry, list) and all(map(_is_empty, geometry)))


def frame_of(geometries: Sequence[shapely.Geometry]) -> Frame:
    lon, lat = shapely.get_coordinates(geometries).T
    frame = Frame.around(lat, lon)
    if (
        np.abs(lat).max() > 90
        or max(np.abs(lat - frame.lat).max(), np.abs((lon - frame.lon + 180) % 360 - 180).max()) > 0.5
    ):
        raise RadiotreadError(
            'its coordinates are not the longitudes and latitudes of one site: add "units": "m" if they are metres'
        )
    return frame


def in_metres(geometry: shapely.Geometry, frame: Frame | None) -> shapely.Geometry:
    return geometry if frame is None else shapely.transform(geometry, lambda p: frame.to_metres(p[:, 1], p[:, 0]))


def area(geometries: Sequence[shapely.Geometry]) -> shapely.Geometry:
    """The union of some polygons. Drawn ones often cross themselves, so they are mended first."""
    return shapely.union_all(
        [shapely.make_valid(part, method="structure", keep_collapsed=False) for part in geometries]
    )


def verified(image: bytes, name: str) -> bytes:
    if not image.startswith(tuple(PLAN_TYPES)):
        raise RadiotreadError(f"the plan {name!r} is not a PNG or JPEG picture")
    return image


def merged(venues: Sequence[Venue]) -> Venue:
    """One venue, in the first one's frame. Areas with the same purpose are joined, and a later plan or anchor wins."""
    frame = next((venue.frame for venue in venues if venue.floors), None)
    by_level: dict[int, list[Floor]] = {}
    for venue in venues:
        for floor in (venue if venue.frame == frame else venue.in_frame(frame)).floors:
            by_level.setdefault(floor.level, []).append(floor)
    return Venue(tuple(_merged_floor(by_level[level]) for level in sorted(by_level)), frame)


def _merged_floor(floors: list[Floor]) -> Floor:
    rooms: dict[str, list[shapely.Geometry]] = {}
    for floor in floors:
        for name, room in floor.rooms.items():
            rooms.setdefault(name, []).append(room)
    walkable = area([floor.walkable for floor in floors if floor.walkable is not None])
    return Floor(
        floors[0].level,
        next((floor.plan for floor in reversed(floors) if floor.plan), None),
        None if shapely.is_empty(walkable) else walkable,
        {name: area(parts) for name, parts in rooms.items()},
        {name: xy for floor in floors for name, xy in floor.anchors.items()},
    )
