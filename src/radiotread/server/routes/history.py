"""Where devices have been. The admin sees every device's history, and a contributor that of its own."""

from dataclasses import dataclass
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Depends, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response

from radiotread.core.errors import RadiotreadError
from radiotread.formats.writing import csv_text
from radiotread.server import shapes
from radiotread.server.live import history, past_tracks
from radiotread.server.routes.access import VENUE_PATH, Member, Visit
from radiotread.store import venues
from radiotread.store.selection import Selection
from radiotread.store.tokens import ADMIN

router = APIRouter(prefix=f"{VENUE_PATH}/history", tags=["history"])
_END_MS = 4.3e12


@dataclass(frozen=True)
class _Asked:
    """Times are by each device's own clock, as its scans' are."""

    from_ms: shapes.TimeMs | None = None
    to_ms: shapes.TimeMs | None = None
    format: Literal["json", "csv"] = "json"

    @property
    def span_ms(self) -> tuple[float, float]:
        from_ms, to_ms = self.from_ms or 0, _END_MS if self.to_ms is None else self.to_ms
        if from_ms > to_ms:
            raise RadiotreadError("from_ms is after to_ms")
        return from_ms, to_ms

    def reply(self, name: str, table: pl.DataFrame) -> Response:
        table = table.with_columns(pl.col("time_ms").round().cast(pl.Int64)) if "time_ms" in table else table
        if self.format == "json":
            return Response(f'{{"{name}":{table.write_json()}}}', media_type="application/json")
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        return Response("".join(csv_text([table])), headers=headers, media_type="text/csv")


Asked = Annotated[_Asked, Depends()]


def _stays(
    visit: Member, asked: Asked, device: shapes.Name | None = None, zone: shapes.Name | None = None
) -> pl.DataFrame:
    venues.current_version(visit.service.engine, visit.venue)
    only = {"device": device, "zone": zone, "contributor": _contributor(visit)}
    given = {name: value for name, value in only.items() if value is not None}
    return visit.service.following.stays(visit.venue, *asked.span_ms, given)


Stays = Annotated[pl.DataFrame, Depends(_stays)]


@router.get("/events")
def events(asked: Asked, stays: Stays) -> Response:
    """Each `enter` and `leave`, in order of time."""
    return asked.reply("events", history.events(stays, *asked.span_ms))


@router.get("/dwell")
def dwell(asked: Asked, stays: Stays) -> Response:
    """For each device and zone, the `visits` and their seconds in all."""
    return asked.reply("dwell", history.dwell(stays, *asked.span_ms))


@router.get("/occupancy")
def occupancy(asked: Asked, stays: Stays, step_s: Annotated[int, Query(ge=1, le=10**9)] = 3600) -> Response:
    """For each zone and step that had anyone: how many different `devices`, and their `mean` and `peak` at once."""
    return asked.reply("occupancy", history.occupancy(stays, *asked.span_ms, 1000 * step_s))


@router.get("/track")
async def track(visit: Member, asked: Asked, device: shapes.Device) -> Response:
    """A device's stored scans and motion, tracked with hindsight on the map in use: by default, its last hour."""
    current = await run_in_threadpool(visit.service.maps.require, visit.venue)
    selection = Selection(device, from_ms=asked.from_ms, to_ms=asked.span_ms[1], contributor=_contributor(visit))
    wanted = past_tracks.Wanted(visit.venue, selection, visit.service.kept_since_ms)
    return asked.reply("track", await visit.service.errands.run(past_tracks.smoothed, wanted, current.version))


def _contributor(visit: Visit) -> str | None:
    return None if visit.grant.id == ADMIN.id else visit.grant.id
