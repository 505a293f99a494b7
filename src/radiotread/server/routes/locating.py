"""Locating scans, of which nothing is stored. This is the busy route, so it is written for speed."""

import asyncio
from functools import cached_property
from itertools import accumulate, chain

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic_core import to_json

from radiotread.core.fixes import Fix, Fixes
from radiotread.locating import locate, locate_raw
from radiotread.radio_map import RadioMap
from radiotread.server import intake, shapes
from radiotread.server.positions import position
from radiotread.server.routes.access import VENUE_PATH, Member
from radiotread.server.routes.parsing import ParsedInOnePass


class _Together:
    """The single scans of requests that arrive at the same moment. A batch of them costs far less for each."""

    def __init__(self, radio_map: RadioMap) -> None:
        self.radio_map, self.scans = radio_map, list[list[shapes.Reading]]()

    @cached_property
    def fixes(self) -> Fixes:
        return _as_sent(self.radio_map, self.scans)


router = APIRouter(prefix=VENUE_PATH, tags=["locating"], route_class=ParsedInOnePass)
_gathering: dict[RadioMap, _Together] = {}


@router.post("/locate", response_model=shapes.Located)
async def locate_scans(request: Request, visit: Member, body: shapes.Batch) -> Response:
    """A fix for each scan, on its own. Nothing is stored."""
    maps, venue, scans = visit.service.maps, visit.venue, body["scans"]
    current = maps.loaded(venue) or await run_in_threadpool(maps.require, venue)
    if len(scans) == 1 and _needs_no_cleaning(scans[0]["readings"]):
        fixes = [await _with_others(current.radio_map, scans[0]["readings"])]
    else:
        fixes = await run_in_threadpool(_located, current.radio_map, [scan["readings"] for scan in scans])
    names = (row if scan.get("scan_id") is None else scan["scan_id"] for row, scan in enumerate(scans))
    positions = [position(fix, scan_id=str(name)) for name, fix in zip(names, fixes, strict=True)]
    return Response(to_json({"fixes": positions, "version": current.version}), media_type="application/json")


def _needs_no_cleaning(readings: list[shapes.Reading]) -> bool:
    distinct = len({reading["emitter"] for reading in readings}) == len(readings)
    return distinct and len({reading.get("radio") for reading in readings}) <= 1


async def _with_others(radio_map: RadioMap, readings: list[shapes.Reading]) -> Fix:
    together = _gathering.setdefault(radio_map, _Together(radio_map))
    row = len(together.scans)
    together.scans.append(readings)
    await asyncio.sleep(0)  # only the requests that are ready to run can join
    if _gathering.get(radio_map) is together:
        del _gathering[radio_map]
    return together.fixes[row]


def _located(radio_map: RadioMap, scans: list[list[shapes.Reading]]) -> list[Fix]:
    # A batch may also hold marks for "not heard" and networks that opted out, which only the readers know of.
    plain = all(-100 < reading["rss_dbm"] < -5 and "ssid" not in reading for reading in chain.from_iterable(scans))
    if plain and all(map(_needs_no_cleaning, scans)):
        fixes = _as_sent(radio_map, scans)
    else:
        fixes = locate(radio_map, intake.scans_of([{"readings": readings} for readings in scans]))
    return [fixes[row] for row in range(len(fixes))]


def _as_sent(radio_map: RadioMap, scans: list[list[shapes.Reading]]) -> Fixes:
    readings = list(chain.from_iterable(scans))
    return locate_raw(
        radio_map,
        [0, *accumulate(map(len, scans))],
        [reading["emitter"] for reading in readings],
        [reading["rss_dbm"] for reading in readings],
        [reading.get("age_ms", 0) for reading in readings],
    )
