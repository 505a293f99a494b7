"""Sending scans to a server. Each is on disk until the server has it, so none is lost with the network."""

import hashlib
import json
import re
import secrets
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from radiotread.core.errors import RadiotreadError
from radiotread.core.files import replacing
from radiotread.core.scans import Scans
from radiotread.scanning.survey import as_sent

_AT_ONCE = 100
_PATIENCE_S = 10
_LATER = (408, 429)  # beside the server's own failures


class Unreachable(Exception):
    """The scans may go through later."""


class _Unusable(RadiotreadError):
    """The server will never take these scans."""


class Outbox:
    """The scans that wait for one venue of one server, each in a file of its own below `home`."""

    def __init__(self, server: str, venue: str, token: str, home: Path) -> None:
        if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", server) or not server.isascii():
            raise RadiotreadError("--server takes an address such as http://192.168.1.20:8000, and no more")
        if not (token.isascii() and token.isprintable() and token):
            raise RadiotreadError("--server needs a token: put it in the environment, as RADIOTREAD_TOKEN")
        self._url, self._token = f"{server.rstrip('/')}/v1/venues/{quote(venue, safe='')}", token
        self.folder = home / hashlib.sha256(self._url.encode()).hexdigest()[:16]
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.waiting, self.sent = sorted(self.folder.glob("*.json")), 0

    def keep(self, scan: Scans) -> None:
        entry = as_sent(scan)
        with replacing(path := self.folder / f"{entry['time_ms']}-{secrets.token_hex(4)}.json") as file:
            file.write(json.dumps(entry).encode())
        self.waiting.append(path)

    def send(self, *, track: bool = False) -> dict[str, Any] | None:
        """All that waits, oldest first. To `track` the newest is to get the device's fix."""
        while len(self.waiting) > track:
            self._send("scans", self.waiting[: min(_AT_ONCE, len(self.waiting) - track)])
        return self._send("track", self.waiting[:]).get("fix") if self.waiting else None

    def _send(self, route: str, paths: list[Path]) -> dict[str, Any]:
        # Another run may have sent some. The server stores a scan once, however often it comes.
        scans = [json.loads(path.read_bytes()) for path in paths if path.exists()]
        try:
            reply = self._post(route, {"device": scans[-1]["device"], "scans": scans}) if scans else {}
        except _Unusable as refusal:
            if len(paths) > 1:
                return [self._send(route, [path]) for path in paths][-1]
            (aside := self.folder / "refused").mkdir(exist_ok=True)
            paths[0].replace(aside / paths[0].name)
            del self.waiting[0]
            raise RadiotreadError(f"the server refused a scan, which is now in {aside}: {refusal}") from None
        for path in paths:
            path.unlink(missing_ok=True)
        del self.waiting[: len(paths)]
        self.sent += len(scans)
        return reply

    def _post(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        request = Request(f"{self._url}/{route}", json.dumps(body).encode(), {"Content-Type": "application/json"})
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=_PATIENCE_S) as response:
                reply = _object(response.read(1 << 20))
        except HTTPError as error:
            with error:
                detail = str(_object(error.read(1 << 20)).get("detail") or error.reason)[:300]
            if error.code >= 500 or error.code in _LATER:
                raise Unreachable(detail) from None
            if error.code in (400, 409, 413, 422):
                raise _Unusable(detail) from None
            remedy = "check RADIOTREAD_TOKEN and --device" if error.code in (401, 403) else "check --server and --venue"
            raise RadiotreadError(f"the server said {detail!r}: {remedy}. The scans wait in {self.folder}") from None
        except (OSError, HTTPException) as error:
            raise Unreachable(str(getattr(error, "reason", error))) from None
        if "stored" not in reply:  # such as a hotel's page to log in on
            raise Unreachable("something else answered")
        return reply


def _object(body: bytes) -> dict[str, Any]:
    try:
        return value if isinstance(value := json.loads(body), dict) else {}
    except (ValueError, RecursionError):
        return {}
