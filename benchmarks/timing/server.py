"""A real `radiotread serve` on loopback, and a client of it."""

import os
import re
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from timing.measuring import RADIOTREAD

TOKEN, VENUES = secrets.token_hex(16), "/v1/venues/"
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
_ASK_EVERY_S = 0.1


def request(path: str, body: str) -> bytes:
    """A POST, for a client of bare sockets."""
    headers = "".join(f"{name}: {text}\r\n" for name, text in HEADERS.items())
    return f"POST {path} HTTP/1.1\r\nHost: x\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    client: httpx.Client

    def ask(self, path: str, body: bytes | str | None = None) -> httpx.Response:
        """A path under /v1/venues/: POST with a body, and GET without."""
        reply = self.client.request("GET" if body is None else "POST", path, content=body)
        if not reply.is_success:
            raise RuntimeError(f"{path} gave {reply.status_code}: {reply.text}")
        return reply

    def busy(self, venue: str) -> bool:
        job = self.ask(venue).json()["job"]
        if job["state"] == "failed":
            raise RuntimeError(f"the {job['kind']} failed: {job['message']}")
        return job["state"] != "done"

    def finish(self, venue: str, job: str) -> None:
        self.ask(f"{venue}/{job}", "")
        while self.busy(venue):
            time.sleep(_ASK_EVERY_S)


@contextmanager
def serving(data: Path, map_path: Path, *more: str) -> Iterator[Server]:
    words = [*RADIOTREAD, "serve", "--port", "0", "--update-after", "0", "--data", data, "--map", map_path, *more]
    environment = os.environ | {"RADIOTREAD_TOKEN": TOKEN, "RADIOTREAD_DATABASE": ""}
    with subprocess.Popen(words, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not (found := re.search(r"(http://127.0.0.1:(\d+))", line := process.stderr.readline())):
                raise RuntimeError(f"the server did not start: {line}")
            with httpx.Client(base_url=found[1] + VENUES, headers=HEADERS, timeout=600, trust_env=False) as client:
                server = Server(process.pid, int(found[2]), client)
                server.ask("default")  # it says its address just before it answers
                yield server
        finally:
            process.terminate()
