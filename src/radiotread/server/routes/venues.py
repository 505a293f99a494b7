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
    """How much is stored and waits, which map is in use, and the newest job."""
    service, venue = visit.service, visit.venue
    # The job comes first, so that one shown as done has its map shown too.
    job = next(iter(jobs.listed(service.engine, venue, most=1)), None)
    version, counts = service.maps.version(venue), records.counts(service.engine, venue)
    method, held = versions.overview(service.engine, venue, version)

    def count(state: str | None = None, labelled: bool | None = None) -> int:
        return sum(n for (own, label), n in counts.items() if state in (None, own) and labelled in (None, bool(label)))

    return {
        "venue": venue,
        "scan_count": count(),
        "labelled_count": count(labelled=True),
        "waiting": {"labelled": count("waiting", True), "unlabelled": count("waiting", False)},
        "rejected": count("rejected"),
        "held": held,
        "version": version,
        "method": method,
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
    """Each with the device names that belong to it."""
    return {"tokens": tokens.listed(visit.service.engine, visit.venue)}


@router.patch(VENUE_PATH + "/tokens/{token_id}", status_code=204)
def rename_token(visit: Admin, token_id: shapes.Name, name: Annotated[shapes.Name, Body(embed=True)]) -> None:
    tokens.rename(visit.service.engine, visit.venue, token_id, name)
    visit.service.keys.refresh()


@router.delete(VENUE_PATH + "/tokens/{token_id}", status_code=204)
def revoke_token(visit: Admin, token_id: shapes.Name) -> None:
    """Its data stays, and its device names are free for another token."""
    tokens.revoke(visit.service.engine, visit.venue, token_id)
    visit.service.keys.refresh()
