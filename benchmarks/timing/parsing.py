"""The server's baseline: FastAPI routes that only parse a request to /locate."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from radiotread.server import shapes


class Reading(BaseModel):
    emitter: str
    rss_dbm: float
    age_ms: float | None = None


class Scan(BaseModel):
    readings: list[Reading]


class Batch(BaseModel):
    scans: list[Scan]


@contextmanager
def only_parsing() -> Iterator[int]:
    """The port of a server with the routes /models and /dictionaries."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        (process := get_context("spawn").Process(target=_serve, args=[listener])).start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


def _serve(listener: socket.socket) -> None:
    app = FastAPI()

    @app.post("/models")
    async def models(batch: Batch):
        return {}

    @app.post("/dictionaries")
    async def dictionaries(batch: shapes.Batch):
        return {}

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
