"""Jobs, and the map versions that they make."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, Response

from radiotread.server import errands, shapes
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, Admin, File
from radiotread.server.routes.page import PRIVATE
from radiotread.store import jobs, pseudonyms, publishing, versions

router = APIRouter(prefix=VENUE_PATH, tags=["maps"])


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
    engine = visit.service.engine
    return {"jobs": pseudonyms.spell_out(engine, visit.venue, jobs.listed(engine, visit.venue))}


@router.get("/versions")
def list_versions(visit: Admin) -> dict[str, Any]:
    """The newest first."""
    current = visit.service.maps.version(visit.venue)
    return {"current": current, "versions": versions.listed(visit.service.engine, visit.venue)}


@router.post("/versions", openapi_extra=TAKES_A_FILE)
async def import_map(visit: Admin, file: File) -> dict[str, Any]:
    """Use a map made by `radiotread fit`. The body is the file."""
    await visit.service.errands.run(errands.import_map, visit.venue, "the file", file, True)
    return await run_in_threadpool(list_versions, visit)


@router.get("/versions/{version}", response_class=Response)
async def download(visit: Admin, version: shapes.Serial) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="version-{version}.radiomap"'}
    file = await visit.service.errands.run(errands.map_file, visit.venue, version)
    return Response(file, headers=headers, media_type="application/octet-stream")


@router.post("/versions/{version}/rollback")
def roll_back(visit: Admin, version: shapes.Serial) -> dict[str, Any]:
    """Make this version the current one. The data that only later ones learnt is rejected."""
    publishing.roll_back(visit.service.engine, visit.venue, version)
    return list_versions(visit)


@router.post("/versions/{version}/accept")
def accept(visit: Admin, version: shapes.Serial) -> dict[str, Any]:
    """Use a map that was held back."""
    publishing.accept(visit.service.engine, visit.venue, version)
    return list_versions(visit)


@router.delete("/versions/{version}")
def discard(visit: Admin, version: shapes.Serial) -> dict[str, Any]:
    """Drop a version that is not in use. Its data stays as it is."""
    publishing.discard(visit.service.engine, visit.venue, version)
    return list_versions(visit)


@router.get("/emitters")
def list_emitters(visit: Admin) -> dict[str, Any]:
    """The latest change of each emitter, as found by the updates that led to the map in use."""
    return {"emitters": versions.emitter_changes(visit.service.engine, visit.venue)}


@router.get("/versions/{version}/compare/{other}")
async def compare(visit: Admin, version: shapes.Serial, other: shapes.Serial) -> dict[str, Any]:
    """How far the fixes of two versions lie apart, and which emitters one has and the other lacks."""
    return await visit.service.errands.run(errands.comparison, visit.venue, version, other)


@router.get("/versions/{version}/report", response_class=HTMLResponse)
async def report(
    visit: Admin,
    version: shapes.Serial,
    emitter: Annotated[list[shapes.Emitter], Query(max_length=20, default_factory=list)],
) -> HTMLResponse:
    """The page of `radiotread update --report` for an update. Otherwise, or with an `emitter`, that of `inspect`."""
    page = await visit.service.errands.run(errands.report_page, visit.venue, version, emitter)
    return HTMLResponse(page, headers=PRIVATE)
