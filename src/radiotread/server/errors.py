"""Every failure as a status and one line, in the shape that the route's clients read."""

import logging
import re

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers, QueryParams
from starlette.exceptions import HTTPException
from starlette.types import Scope

from radiotread.core.errors import RadiotreadError
from radiotread.store.database import Conflict, Forbidden, Missing, cause

Refusal = HTTPException
EXPECTED = Refusal, RequestValidationError, RadiotreadError, SQLAlchemyError, OSError
SENSOR_LOGGER = "sensor_logger"  # set in the scope of a request that proves to be the app's, at another path
_FIND3 = re.compile(r"/data|/passive|/api/v1/.*", re.DOTALL)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
_DEAD_LINK = "This link does not work, or no longer does. Ask the venue's admin for a new one."

log = logging.getLogger(__name__)


def reply(scope: Scope, status: int, message: str) -> Response:
    path, sent = scope["path"], Headers(scope=scope)
    headers, message = _HEADERS.get(status), message.encode(errors="replace").decode()
    # Apps take the token in the address. A program that sends the header is told of a wrong one in the usual way.
    usual = status in (401, 403) and "authorization" in sent
    if (path.endswith("/sensor-logger") or scope.get(SENSOR_LOGGER)) and not usual and status not in (429, 503):
        return PlainTextResponse(message, 499)  # the only status whose text the app shows
    if _FIND3.fullmatch(path):
        # Its scanners show a message only with a 200. What is worth a retry or a new token keeps its status.
        return JSONResponse({"success": False, "message": message}, status if headers else 200, headers)
    if path.endswith("/geolocate"):
        reason = {401: "keyInvalid", 400: "parseError", 404: "notFound", 422: "parseError"}.get(status, "invalid")
        if status == 422 or (status == 401 and not usual and "key" in QueryParams(scope["query_string"])):
            status, headers = 400, None
        domain = {"keyInvalid": "usageLimits", "parseError": "global"}.get(reason, "geolocation")
        errors = [{"domain": domain, "reason": reason, "message": message}]
        return JSONResponse({"error": {"errors": errors, "code": status, "message": message}}, status, headers)
    if status == 401 and "text/html" in sent.get("accept", ""):
        return PlainTextResponse(_DEAD_LINK, status, headers)
    return JSONResponse({"detail": message}, status, headers)


async def reply_to(request: Request, error: Exception) -> Response:
    return reply(request.scope, *_explained(error))


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            return 422, f"{'.'.join(map(str, first['loc'])) or 'request'}: {first['msg']}"
        case RadiotreadError():
            return {Forbidden: 403, Missing: 404, Conflict: 409}.get(type(error), 422), str(error)
    log.error("Storage failed: %s", cause(error))
    return 503, "the server's database or disk has failed: send the request again later"
