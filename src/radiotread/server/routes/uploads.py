"""Files of scans, and removing one as a whole."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import TypeAdapter, ValidationError

from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Options, RssUnit
from radiotread.server import errands, shapes
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, File, Member
from radiotread.server.routes.data import reply_to_deletion
from radiotread.store import tokens, uploads, venues

router = APIRouter(prefix=VENUE_PATH, tags=["uploads"])
Pairs = Annotated[list[shapes.Name] | None, Query(description="Each as NAME=VALUE")]


@router.post("/uploads", openapi_extra=TAKES_A_FILE)
async def upload(
    visit: Member,
    file: File,
    name: Annotated[str, Query(min_length=1, max_length=255)],
    device: shapes.Name | None = None,
    rss_unit: RssUnit | None = None,
    time_format: shapes.Name | None = None,
    not_heard: shapes.Number | None = None,
    floor_height_m: shapes.Number | None = None,
    encoding: shapes.Name | None = None,
    sheet: shapes.Name | None = None,
    room_from: Literal["file"] | None = None,
    floor_names: Pairs = None,
    columns: Pairs = None,
) -> shapes.Uploaded:
    """Store a recording or table in any format that `radiotread.read` knows. The body is the file."""
    if any(letter in "/\\" or letter < " " for letter in name):
        raise RadiotreadError("give the file's name alone, without its folder")
    options = Options(rss_unit=rss_unit, time_format=time_format, not_heard=not_heard, floor_height_m=floor_height_m)
    try:
        floors = TypeAdapter(dict[str, shapes.Level]).validate_python(_paired(floor_names))
    except ValidationError:
        raise RadiotreadError("each of floor_names is a name and a whole number, such as Ground=0") from None
    options.update(Options(encoding=encoding, sheet=sheet, room_from=room_from, floor_names=floors))
    reading = name, file, device, _paired(columns), options
    service = visit.service
    return await service.errands.run(
        errands.store_upload, visit.venue, visit.grant, *reading, service.settings.update_after
    )


@router.get("/uploads")
def list_uploads(visit: Member) -> dict[str, Any]:
    """The newest first, with the states of the scans that each brought. A contributor sees its own."""
    engine = visit.service.engine
    venues.current_version(engine, visit.venue)
    names, found = tokens.names(engine, visit.venue), uploads.listed(engine, visit.venue, visit.grant.id)
    return {"uploads": [row | {"who": names[row["contributor"]]} for row in found]}


@router.delete("/uploads/{upload}")
def remove(visit: Member, upload: shapes.Serial, preview: bool = False) -> shapes.Erased:
    """Delete all that a file brought, but for what another upload has too."""
    return reply_to_deletion(visit, uploads.remove(visit.service.engine, visit.venue, visit.grant.id, upload, preview))


def _paired(pairs: list[str] | None) -> dict[str, str]:
    if odd := [pair for pair in pairs or () if "=" not in pair]:
        raise RadiotreadError(f"{odd[0]!r} is not of the form NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs or ())
