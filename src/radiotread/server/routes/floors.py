"""What the page draws on: plans, outlines and samples."""

from typing import Annotated, Any
from zlib import crc32

import numpy as np
import shapely
from fastapi import APIRouter, Depends, Header, Query
from fastapi.responses import Response

from radiotread.core.arrays import Floats
from radiotread.core.venue import Floor, Plan, Venue
from radiotread.reports.floors import measured, media_type, rings
from radiotread.server import shapes
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, Admin, File, Member, Visit
from radiotread.server.routes.page import PRIVATE
from radiotread.store import plans
from radiotread.store.carrying import Carried, Shift
from radiotread.store.database import Conflict, Missing

router = APIRouter(prefix=VENUE_PATH, tags=["floors"])
Length = Annotated[float, Query(ge=0.1, le=20_000)]
_MOST_SAMPLES = 3000


def _on_current_plan(visit: Member, plan_stamp: Annotated[str | None, Header()] = None) -> None:
    if plan_stamp is not None and plan_stamp not in _stamps(visit).values():
        raise Conflict("the plan has changed since this place was chosen on it: choose the place again")


async def _corners(width_m: Length, height_m: Length, x_m: shapes.Metres = 0, y_m: shapes.Metres = 0) -> Floats:
    return np.array([[x_m, y_m], [x_m + width_m, y_m + height_m]])


ON_CURRENT_PLAN = Depends(_on_current_plan)  # for every route that takes a place which may have been tapped on a plan
Corners = Annotated[Floats, Depends(_corners)]


@router.get("/floors")
def list_floors(visit: Member) -> dict[str, Any]:
    """Each floor that has a plan or samples, and the places where one more mark would help most, the best first.

    Corners are south-west and north-east, in metres.
    """
    # Stamps are read first, so that a plan which changes meanwhile is never passed off as the one stamped.
    stamps, uploaded = _stamps(visit), plans.revisions(visit.service.engine, visit.venue)
    venue, surveyed = plans.laid_over(visit.service.engine, visit.venue, _of_the_map(visit)), {}
    if current := visit.service.maps.get(visit.venue):
        samples = current.radio_map.samples
        placed = np.isfinite(samples.corrected_xy[:, 0])
        for level in np.unique(samples.corrected_floor[placed]).tolist():
            here = placed & (samples.corrected_floor == level)
            surveyed[level] = np.quantile(samples.corrected_xy[here], [0.005, 0.995], axis=0).round().tolist()
    return {
        "floors": [
            _drawn(venue.floor(level))
            | {"plan_stamp": stamps.get(level), "plan_uploaded": level in uploaded}
            | {"surveyed_corners": surveyed.get(level)}
            for level in sorted({floor.level for floor in venue.floors} | set(surveyed))
        ],
        "to_mark": [
            {"x_m": x_m, "y_m": y_m, "floor": int(level), "deviation_m": deviation_m}
            for x_m, y_m, level, deviation_m in (current.radio_map.to_mark.round(2).tolist() if current else ())
        ],
    }


@router.get("/plan-stamps")
def list_plan_stamps(visit: Member) -> dict[str, list[str]]:
    """A stamp changes with its plan's picture or place. A request whose Plan-Stamp header is not here is refused."""
    return {"plan_stamps": sorted(_stamps(visit).values())}


@router.put("/floors/{floor}/plan", openapi_extra=TAKES_A_FILE, status_code=204, dependencies=[ON_CURRENT_PLAN])
def put_plan(visit: Admin, floor: shapes.Level, image: File, corners: Corners) -> None:
    """The body is a PNG or JPEG picture, whose bottom left corner is at `x_m`, `y_m`."""
    media_type(image)
    plans.put(visit.service.engine, visit.venue, floor, Plan(image, corners))


@router.patch("/floors/{floor}/plan", status_code=204, dependencies=[ON_CURRENT_PLAN])
def place_plan(
    visit: Admin, floor: shapes.Level, corners: Corners, carry: Annotated[list[Carried] | None, Query()] = None
) -> None:
    """Give the same picture another size or place. What `carry` names keeps its place on the picture."""
    old, service = _plan(visit, floor), visit.service
    shift = Shift(old.corners, corners, visit.frame())
    plans.put(service.engine, visit.venue, floor, Plan(old.image, corners), carry or (), shift)
    service.live.watchlist.refresh(service.engine)


@router.delete("/floors/{floor}/plan", status_code=204)
def remove_plan(visit: Admin, floor: shapes.Level) -> None:
    """Remove an uploaded picture. If the map has its own, that shows again."""
    plans.remove(visit.service.engine, visit.venue, floor)


@router.get("/floors/{floor}/plan", response_class=Response)
def get_plan(visit: Member, floor: shapes.Level) -> Response:
    image = _plan(visit, floor).image
    return Response(image, headers=PRIVATE, media_type=media_type(image))


@router.get("/floors/{floor}/samples")
def list_samples(visit: Admin, floor: shapes.Level) -> dict[str, Any]:
    """The x_m, y_m and reliability of a floor's samples: an even share of them where there are over 3,000.

    Each is at its label, or if it has none where the map placed it.
    """
    samples = measured(visit.service.maps.require(visit.venue).radio_map.samples)
    scans = samples.scans
    xy = np.where(scans.labelled[:, None], scans.xy, samples.corrected_xy)
    level = np.where(scans.labelled, scans.floor, samples.corrected_floor)
    rows = np.flatnonzero(np.isfinite(xy[:, 0]) & (level == floor))
    shown = np.column_stack([xy, samples.reliability])[rows[:: len(rows) // _MOST_SAMPLES + 1]]
    return {"count": len(rows), "samples": shown.round(2).tolist()}


def _of_the_map(visit: Visit) -> Venue:
    current = visit.service.maps.get(visit.venue)
    return current.radio_map.venue if current else Venue()


def _plan(visit: Visit, floor: int) -> Plan:
    if (
        plan := plans.laid_over(visit.service.engine, visit.venue, _of_the_map(visit), floor).floor(floor).plan
    ) is None:
        raise Missing(f"floor {floor} has no plan")
    return plan


def _stamps(visit: Visit) -> dict[int, str]:
    own = {one.level: f"{one.plan.corners} {len(one.plan.image)}" for one in _of_the_map(visit).floors if one.plan}
    revisions = own | plans.revisions(visit.service.engine, visit.venue)
    return {level: f"{level}:{crc32(text.encode()):08x}" for level, text in revisions.items()}


def _drawn(floor: Floor) -> dict[str, Any]:
    def outline(area: shapely.Geometry | None) -> list[Any]:
        return [ring.round(2).tolist() for ring in rings([area])]

    return {
        "floor": floor.level,
        "plan_corners": floor.plan and floor.plan.corners.tolist(),
        "walkable": outline(floor.walkable),
        "rooms": {name: outline(room) for name, room in floor.rooms.items()},
    }
