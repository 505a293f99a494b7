"""The busy routes parse their own requests."""

from collections.abc import Awaitable, Callable
from typing import get_type_hints

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from radiotread.server import shapes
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
