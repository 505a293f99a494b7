"""Who may call a route, as the types of its parameters."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.requests import HTTPConnection

from radiotread.server.errors import Refusal
from radiotread.server.service import Service
from radiotread.server.shapes import VenueName
from radiotread.store.tokens import ADMIN, Grant

VENUE_PATH = "/v1/venues/{venue}"
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
TAKES_A_FILE: dict[str, Any] = {"requestBody": {"required": True, "content": _BINARY}}


@dataclass(frozen=True)
class Visit:
    service: Service
    grant: Grant
    venue: str


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


def visit_to(connection: HTTPConnection, venue: str) -> Visit:
    grant: Grant = connection.auth
    if grant != ADMIN and grant.venue != venue:
        raise Refusal(403, f"this token is for the venue {grant.venue!r}")
    return Visit(service_of(connection), grant, venue)


async def _member(connection: HTTPConnection, venue: VenueName) -> Visit:
    return visit_to(connection, venue)


async def _admin(connection: HTTPConnection, venue: VenueName) -> Visit:
    if connection.auth != ADMIN:
        raise Refusal(403, "this needs the admin token")
    return visit_to(connection, venue)


async def _file(request: Request) -> bytes:
    return await request.body()


Member = Annotated[Visit, Depends(_member)]
Admin = Annotated[Visit, Depends(_admin)]
File = Annotated[bytes, Depends(_file)]
