"""Venues, and their contributors' tokens."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from radiotread.server import shapes
from radiotread.server.routes.access import VENUE_PATH, Admin, Member, service_of
from radiotread.store import jobs, records, tokens, venues, versions
from radiotread.store.tokens import ADMIN, Grant

router = APIRouter(tags=["venues"])


@router.get("/health", openapi_extra={"security": []})
def health(request: Request) -> dict[str, str]:
    """Whether the server can reach its database. It needs no token."""
    venues.current_version(service_of(request).engine, "default")
    return {"status": "ok"}


@router.get("/v1/venues")
def list_venues(request: Request) -> dict[str, Any]:
    """The venues that this token may use."""
    admin = request.auth == ADMIN
    names = venues.current_versions(service_of(request).engine) if admin else [request.auth.venue]
    return {"venues": sorted(names), "admin": admin}


@router.put(VENUE_PATH)
def create(visit: Admin) -> dict[str, Any]:
    """Make an empty venue. Storing anything in a new one also makes it."""
    venues.create(visit.service.engine, visit.venue)
    return state(visit)


@router.get(VENUE_PATH)
def state(visit: Member) -> dict[str, Any]:
    """How much is stored, which map is in use, and the newest job."""
    service, venue = visit.service, visit.venue
    # The job comes first, so that one shown as done has its map shown too.
    job = next(iter(jobs.listed(service.engine, venue, most=1)), None)
    version, counts = service.maps.version(venue), records.counts(service.engine, venue)
    return {
        "venue": venue,
        "scan_count": sum(counts.values()),
        "labelled_count": sum(counts.values()) - counts.get("", 0),
        "version": version,
        "method": version and versions.method(service.engine, venue, version),
        "job": job and {name: value for name, value in job.items() if name != "report"},
        "live_devices": len(service.live.visible(venue, visit.grant)),
        "keep_days": service.settings.keep_days,
    }


@router.post(VENUE_PATH + "/tokens", status_code=201)
def issue_token(visit: Admin, name: Annotated[shapes.Name, Body(embed=True)] = "") -> dict[str, Any]:
    """A contributor token. It is shown only this once."""
    venues.create(visit.service.engine, visit.venue)
    grant = Grant(secrets.token_hex(8), visit.venue, name)
    token = tokens.issue(visit.service.engine, grant)
    visit.service.keys.refresh()
    return grant._asdict() | {"token": token}


@router.get(VENUE_PATH + "/tokens")
def list_tokens(visit: Admin) -> dict[str, Any]:
    grants = tokens.by_hash(visit.service.engine, venue=visit.venue).values()
    return {"tokens": [grant._asdict() for grant in grants]}


@router.delete(VENUE_PATH + "/tokens/{token_id}", status_code=204)
def revoke_token(visit: Admin, token_id: shapes.Name) -> None:
    tokens.revoke(visit.service.engine, visit.venue, token_id)
    visit.service.keys.refresh()
