"""What the page draws on: plans, outlines and samples."""

from typing import Annotated, Any

import numpy as np
import shapely
from fastapi import APIRouter, Query
from fastapi.responses import Response

from radiotread.core.venue import Floor, Plan, Venue
from radiotread.reports.floors import media_type, rings
from radiotread.server import shapes
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, Admin, File, Member, Visit
from radiotread.server.routes.page import PRIVATE
from radiotread.store import plans
from radiotread.store.database import Missing

router = APIRouter(prefix=VENUE_PATH, tags=["floors"])
Length = Annotated[float, Query(ge=0.1, le=20_000)]
_MOST_SAMPLES = 3000


@router.get("/floors")
def list_floors(visit: Member) -> dict[str, Any]:
    """Each floor that has a plan or samples. Corners are south-west and north-east, in metres."""
    venue, surveyed = _venue(visit), {}
    if current := visit.service.maps.get(visit.venue):
        samples = current.radio_map.samples
        for level in np.unique(samples.corrected_floor[samples.scans.labelled]).tolist():
            surveyed[level] = np.quantile(
                samples.corrected_xy[samples.corrected_floor == level], [0.005, 0.995], axis=0
            )
    levels = sorted({floor.level for floor in venue.floors} | set(surveyed))
    return {"floors": [_drawn(venue.floor(level), surveyed.get(level)) for level in levels]}


@router.put("/floors/{floor}/plan", openapi_extra=TAKES_A_FILE, status_code=204)
def put_plan(
    visit: Admin,
    floor: shapes.Level,
    image: File,
    width_m: Length,
    height_m: Length,
    x_m: shapes.Metres = 0,
    y_m: shapes.Metres = 0,
) -> None:
    """The body is a PNG or JPEG picture, whose bottom left corner is at `x_m`, `y_m`."""
    media_type(image)
    corners = np.array([[x_m, y_m], [x_m + width_m, y_m + height_m]])
    plans.put(visit.service.engine, visit.venue, floor, Plan(image, corners))


@router.get("/floors/{floor}/plan", response_class=Response)
def get_plan(visit: Member, floor: shapes.Level) -> Response:
    if (plan := _venue(visit).floor(floor).plan) is None:
        raise Missing(f"floor {floor} has no plan")
    return Response(plan.image, headers=PRIVATE, media_type=media_type(plan.image))


@router.get("/floors/{floor}/samples")
def list_samples(visit: Admin, floor: shapes.Level) -> dict[str, Any]:
    """The x_m, y_m and reliability of the labels on a floor: an even share of them where there are over 3,000."""
    samples = visit.service.maps.require(visit.venue).radio_map.samples
    rows = np.flatnonzero(samples.scans.labelled & (samples.scans.floor == floor))
    shown = np.column_stack([samples.scans.xy, samples.reliability])[rows[:: len(rows) // _MOST_SAMPLES + 1]]
    return {"count": len(rows), "samples": shown.round(2).tolist()}


def _venue(visit: Visit) -> Venue:
    current = visit.service.maps.get(visit.venue)
    return plans.laid_over(visit.service.engine, visit.venue, current.radio_map.venue if current else Venue())


def _drawn(floor: Floor, surveyed: Any) -> dict[str, Any]:
    def outline(area: shapely.Geometry | None) -> list[Any]:
        return [ring.round(2).tolist() for ring in rings([area])]

    return {
        "floor": floor.level,
        "plan_corners": floor.plan and floor.plan.corners.tolist(),
        "surveyed_corners": None if surveyed is None else surveyed.round().tolist(),
        "walkable": outline(floor.walkable),
        "rooms": {name: outline(room) for name, room in floor.rooms.items()},
    }
