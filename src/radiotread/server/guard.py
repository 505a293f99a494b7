"""What every request passes before any route sees it: a token, a rate and a size."""

import re
import time
from urllib.parse import parse_qs

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radiotread.server import limits
from radiotread.server.errors import Refusal, reply
from radiotread.server.keys import Keys
from radiotread.store.tokens import ADMIN, Grant

_IN_PATH = re.compile(r"/t/([^/]+)(/*)(.*)", re.DOTALL)
_FILES = ("/uploads", "/versions")
_NO_TOKEN = "a valid token is needed: send Authorization: Bearer TOKEN, or start the path with /t/TOKEN/"


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys
        self._booked_until_s: dict[Grant, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == "/health":
            return await self._app(scope, receive, send)
        headers, in_path = dict(scope["headers"]), _IN_PATH.fullmatch(scope["path"])
        path = f"/{in_path[3]}" if in_path else scope["path"]
        try:
            grant = self._admitted(in_path[1] if in_path else _token(scope, headers))
            if scope["type"] == "http":
                if in_path and not in_path[2]:  # the page's links are relative to the slash
                    return await RedirectResponse(f"{scope['path']}/")(scope, receive, send)
                receive = await _whole(
                    receive, headers, limits.FILE_BYTES if path.endswith(_FILES) else limits.BODY_BYTES
                )
        except Refusal as refusal:
            return await reply(path, refusal.status_code, refusal.detail)(scope, receive, send)
        # Phones and curl often name no type or a wrong one, and the routes for files never look.
        headers[b"content-type"] = b"application/json"
        return await self._app({**scope, "path": path, "headers": [*headers.items()], "auth": grant}, receive, send)

    def _admitted(self, token: str) -> Grant:
        if (grant := self._keys.grant_of(token)) is None:
            raise Refusal(401, _NO_TOKEN)
        if grant != ADMIN:
            now_s = time.monotonic()
            booked_s = max(self._booked_until_s.get(grant, now_s), now_s) + 1 / limits.REQUESTS_PER_S
            if booked_s > now_s + limits.BURST / limits.REQUESTS_PER_S:
                raise Refusal(429, f"over the limit of {limits.REQUESTS_PER_S} requests a second for one token")
            self._booked_until_s[grant] = booked_s
        return grant


def _token(scope: Scope, headers: dict[bytes, bytes]) -> str:
    scheme, _, token = headers.get(b"authorization", b"").decode(errors="replace").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    query = parse_qs(scope["query_string"].decode("latin-1")) if scope["path"].endswith("/geolocate") else {}
    return str(query.get("key", [""])[0])


async def _whole(receive: Receive, headers: dict[bytes, bytes], limit: int) -> Receive:
    """Read the body up to its limit, and give it again as one message."""
    declared, size, chunks, more = int(headers.get(b"content-length", 0)), 0, [], True
    while more and max(declared, size) <= limit:
        if (message := await receive())["type"] != "http.request":
            raise Refusal(400, "the request was cut short")
        chunks.append(message.get("body", b""))
        size, more = size + len(chunks[-1]), message.get("more_body", False)
    if max(declared, size) > limit:
        raise Refusal(413, f"the body is over the limit of {limit:,} bytes: send it in parts")
    waiting = [{"type": "http.request", "body": b"".join(chunks)}]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
