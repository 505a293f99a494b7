"""The busy routes parse their own requests."""

from collections.abc import Awaitable, Callable
from typing import get_type_hints

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from radiotread.server import shapes
from radiotread.server.routes.access import known_parameters, visit_to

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
                body = shape.validate_json(await request.body())
            except ValidationError as error:
                raise RequestValidationError(error.errors()) from None
            response: Response = await self.endpoint(request, visit, body)
            return response

        return handle
