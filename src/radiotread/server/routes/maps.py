"""Jobs, and the map versions that they make."""

from typing import Annotated, Any

from fastapi import APIRouter, Path
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, Response

from radiotread.server import errands
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, Admin, File
from radiotread.server.routes.page import PRIVATE
from radiotread.store import jobs, versions

router = APIRouter(prefix=VENUE_PATH, tags=["maps"])
Version = Annotated[int, Path(ge=1, lt=2**31)]


@router.post("/fit", status_code=202)
def fit(visit: Admin) -> dict[str, int]:
    """Fit a map on all the labelled data, in the background."""
    return {"job": jobs.request(visit.service.engine, visit.venue, "fit")}


@router.post("/update", status_code=202)
def update(visit: Admin) -> dict[str, int]:
    """Update the map from the unlabelled data that it has not learnt from, in the background."""
    return {"job": jobs.request(visit.service.engine, visit.venue, "update")}


@router.get("/jobs")
def list_jobs(visit: Admin) -> dict[str, Any]:
    """The newest first, with the report of each update."""
    return {"jobs": jobs.listed(visit.service.engine, visit.venue)}


@router.get("/versions")
def list_versions(visit: Admin) -> dict[str, Any]:
    """The newest first."""
    current = visit.service.maps.version(visit.venue)
    return {"current": current, "versions": versions.listed(visit.service.engine, visit.venue)}


@router.post("/versions", openapi_extra=TAKES_A_FILE)
async def import_map(visit: Admin, file: File) -> dict[str, Any]:
    """Use a map made by `radiotread fit`. The body is the file."""
    await visit.service.errands.run(errands.import_map, visit.venue, "the body", file)
    return await run_in_threadpool(list_versions, visit)


@router.get("/versions/{version}", response_class=Response)
def download(visit: Admin, version: Version) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="version-{version}.radiomap"'}
    file = versions.content(visit.service.engine, visit.venue, version)
    return Response(file, headers=headers, media_type="application/octet-stream")


@router.post("/versions/{version}/rollback")
def roll_back(visit: Admin, version: Version) -> dict[str, Any]:
    """Make this version the current one. Later ones are kept, and an update under way is cancelled."""
    versions.roll_back(visit.service.engine, visit.venue, version)
    return list_versions(visit)


@router.get("/versions/{version}/compare/{other}")
async def compare(visit: Admin, version: Version, other: Version) -> dict[str, Any]:
    """How far the fixes of two versions lie apart, and which emitters one has and the other lacks."""
    return await visit.service.errands.run(errands.comparison, visit.venue, version, other)


@router.get("/versions/{version}/report", response_class=HTMLResponse)
async def report(visit: Admin, version: Version) -> HTMLResponse:
    """The page of `radiotread inspect`."""
    return HTMLResponse(await visit.service.errands.run(errands.report_page, visit.venue, version), headers=PRIVATE)
