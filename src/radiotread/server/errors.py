"""Every failure as a status and one line, in the shape that the route's clients read."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from radiotread.core.errors import RadiotreadError
from radiotread.store.database import Conflict, Missing, cause

Refusal = HTTPException
_FIND3 = ("/data", "/api/v1/")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}

log = logging.getLogger(__name__)


def reply(path: str, status: int, message: str) -> Response:
    headers, message = _HEADERS.get(status), message.encode(errors="replace").decode()
    if path.startswith(_FIND3):
        # Its scanners show a message only with a 200. What is worth a retry or a new token keeps its status.
        return JSONResponse({"success": False, "message": message}, status if headers else 200, headers)
    if path.endswith("/geolocate"):
        reason = {401: "keyInvalid", 404: "notFound", 422: "parseError"}.get(status, "invalid")
        status = 400 if status == 422 else status
        errors = [{"domain": "geolocation", "reason": reason, "message": message}]
        return JSONResponse({"error": {"errors": errors, "code": status, "message": message}}, status, headers)
    if path.endswith("/sensor-logger") and status == 422:
        return PlainTextResponse(message, 499)  # the status whose text the app shows
    return JSONResponse({"detail": message}, status, headers)


def handle_errors(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return reply(request.scope["path"], *_explained(error))

    for kind in (Refusal, RequestValidationError, RadiotreadError, SQLAlchemyError, OSError):
        app.add_exception_handler(kind, handle)


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            return 422, f"{'.'.join(map(str, first['loc'])) or 'request'}: {first['msg']}"
        case RadiotreadError():
            return {Missing: 404, Conflict: 409}.get(type(error), 422), str(error)
    log.error("Storage failed: %s", cause(error))
    return 503, "the server's database or disk has failed: send the request again later"
