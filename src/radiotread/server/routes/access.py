"""Who may call a route, as the types of its parameters."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.routing import APIRoute
from starlette.requests import HTTPConnection

from radiotread.core.frames import Frame
from radiotread.server.errors import Refusal
from radiotread.server.service import Service
from radiotread.server.shapes import VenueName
from radiotread.store.tokens import ADMIN, Grant

VENUE_PATH = "/v1/venues/{venue}"
_OTHER_APPS = {"FIND3", "geolocate", "Sensor Logger"}  # whose clients add parameters of their own
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
TAKES_A_FILE: dict[str, Any] = {"requestBody": {"required": True, "content": _BINARY}}


@dataclass(frozen=True)
class Visit:
    service: Service
    grant: Grant
    venue: str

    def frame(self) -> Frame | None:
        """Of the map in use."""
        current = self.service.maps.get(self.venue)
        return current.radio_map.frame if current else None


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


def visit_to(connection: HTTPConnection, venue: str) -> Visit:
    grant: Grant = connection.auth
    if grant != ADMIN and grant.venue != venue:
        raise Refusal(403, f"this token is for the venue {grant.venue!r}")
    return Visit(service_of(connection), grant, venue)


def as_admin(visit: Visit) -> Visit:
    if visit.grant != ADMIN:
        raise Refusal(403, "this needs the admin token")
    return visit


def known_parameters(connection: HTTPConnection) -> None:
    """A misspelt parameter must not widen what a request does. The OpenAPI document says which ones a route has."""
    if not connection.scope["query_string"] or not isinstance(route := connection.scope.get("route"), APIRoute):
        return
    operation = connection.app.openapi()["paths"].get(route.path_format, {}).get(connection.scope["method"].lower())
    if operation is None or _OTHER_APPS.intersection(route.tags):
        return
    known = {one["name"]: one["schema"] for one in operation.get("parameters", ()) if one["in"] == "query"}
    for name in connection.query_params:
        if name not in known:
            raise Refusal(422, f"there is no parameter {name!r} here. This route takes {', '.join(known) or 'none'}")
        if len(connection.query_params.getlist(name)) > 1 and "array" not in _types(known[name]):
            raise Refusal(422, f"the parameter {name!r} is given more than once")


def _types(schema: dict[str, Any]) -> list[str | None]:
    return [one.get("type") for one in schema.get("anyOf", [schema])]


async def _known(connection: HTTPConnection) -> None:
    known_parameters(connection)


async def _member(connection: HTTPConnection, venue: VenueName) -> Visit:
    return visit_to(connection, venue)


async def _admin(connection: HTTPConnection, venue: VenueName) -> Visit:
    return as_admin(Visit(service_of(connection), connection.auth, venue))


async def _file(request: Request) -> bytes:
    return await request.body()


KNOWN_PARAMETERS = Depends(_known)
Member = Annotated[Visit, Depends(_member)]
Admin = Annotated[Visit, Depends(_admin)]
File = Annotated[bytes, Depends(_file)]
