"""What every request passes before any route sees it: a token, a rate and a size."""

import re
import time
import zlib
from hmac import compare_digest
from urllib.parse import parse_qs

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radiotread.server import limits
from radiotread.server.errors import Refusal, reply
from radiotread.server.keys import Keys
from radiotread.store.tokens import ADMIN, Grant

_IN_PATH = re.compile(r"/t/([^/]+)(/*)(.*)", re.DOTALL)
_FILES = ("/uploads", "/versions", "/plan")
_NO_TOKEN = "a valid token is needed: send Authorization: Bearer TOKEN, or start the path with /t/TOKEN/"


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, admin_token: str | None) -> None:
        self._app, self._keys, self._admin_token = app, keys, admin_token or ""
        self._booked_until_s: dict[Grant, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == "/health":
            return await self._app(scope, receive, send)
        headers, in_path = dict(scope["headers"]), _IN_PATH.fullmatch(scope["path"])
        path = f"/{in_path[3]}" if in_path else scope["path"]
        try:
            grant = self._admitted(self._as_chosen(in_path[1]) if in_path else _token(scope, headers))
            if scope["type"] == "http":
                if in_path and not in_path[2]:  # the page's links are relative to the slash
                    return await RedirectResponse(f"{scope['path']}/")(scope, receive, send)
                receive = await _whole(receive, headers, path.endswith(_FILES))
        except Refusal as refusal:
            return await reply({**scope, "path": path}, refusal.status_code, refusal.detail)(scope, receive, send)
        # Phones and curl often name no type or a wrong one, and the routes for files never look.
        headers[b"content-type"] = b"application/json"
        return await self._app({**scope, "path": path, "headers": [*headers.items()], "auth": grant}, receive, send)

    def _as_chosen(self, token: str) -> str:
        """FIND3's app puts the server's address in lower case. Only an admin's own choice of token has capitals."""
        lowered = (text.encode(errors="replace") for text in (token, self._admin_token.lower()))
        return self._admin_token if compare_digest(*lowered) else token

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


async def _whole(receive: Receive, headers: dict[bytes, bytes], is_file: bool) -> Receive:
    """Read the body up to its limit, and give it again as one message, unpacked if it is gzipped JSON."""
    limit = limits.FILE_BYTES if is_file else limits.BODY_BYTES
    declared, size, chunks, more = int(headers.get(b"content-length", 0)), 0, [], True
    while more and max(declared, size) <= limit:
        if (message := await receive())["type"] != "http.request":
            raise Refusal(400, "the request was cut short")
        chunks.append(message.get("body", b""))
        size, more = size + len(chunks[-1]), message.get("more_body", False)
    body = b"".join(chunks)
    if max(declared, size) <= limit and not is_file and headers.get(b"content-encoding", b"").lower() == b"gzip":
        try:
            size = len(body := zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, limit + 1))
        except zlib.error:
            raise Refusal(400, "the body is said to be gzipped, and is not") from None
    if max(declared, size) > limit:
        over = f"is over the limit of {limit / 1e6:.0f} MB"
        raise Refusal(413, f"the file {over}" if is_file else f"the body {over}: send it in parts")
    waiting = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
