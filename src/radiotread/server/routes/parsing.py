"""The busy routes parse their own requests."""

from collections.abc import Awaitable, Callable, Iterable
from typing import get_type_hints

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from radiotread.server import errors, shapes
from radiotread.server.routes.access import Visit, known_parameters, visit_to

_VENUE = TypeAdapter(shapes.Venue)


class ParsedInOnePass(APIRoute):
    """For an endpoint of `request`, a member's `visit` and `body`.

    FastAPI would make objects of the JSON first, and check them after.
    """

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        shape = TypeAdapter(get_type_hints(self.endpoint, include_extras=True)["body"])

        async def handle(request: Request) -> Response:
            known_parameters(request)
            try:
                visit = visit_to(request, _VENUE.validate_python(request.path_params["venue"]))
                await self.before_parsing(request, visit)
                body = shape.validate_json(await request.body())
            except ValidationError as error:
                raise RequestValidationError(error.errors()) from None
            response: Response = await self.endpoint(request, visit, body)
            return response

        return handle

    async def before_parsing(self, request: Request, visit: Visit) -> None:
        pass


class Paced(ParsedInOnePass):
    async def before_parsing(self, request: Request, visit: Visit) -> None:
        await visit.service.following.pacing.wait(request.client, visit.service.live.count(visit.venue))


class Shortcut:
    """Hands these routes their requests. FastAPI's own way there takes as long as parsing one."""

    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        routes = (route for router in routers for route in router.routes if isinstance(route, ParsedInOnePass))
        self._app, self._handlers = app, [(route.path_regex, route.get_route_handler()) for route in routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for pattern, handle in self._handlers if scope.get("method") == "POST" and not scope["query_string"] else ():
            if found := pattern.fullmatch(scope["path"]):
                request = Request({**scope, "path_params": found.groupdict()}, receive)
                try:
                    response = await handle(request)
                except errors.EXPECTED as error:
                    response = await errors.reply_to(request, error)
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)
