"""Starting a server."""

import gc
import socket
from collections.abc import Callable
from importlib.metadata import version
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from radiotread.core.errors import RadiotreadError
from radiotread.server import errands, errors, routes, shapes
from radiotread.server.guard import Guard
from radiotread.server.routes.access import KNOWN_PARAMETERS
from radiotread.server.routes.parsing import Shortcut
from radiotread.server.service import Service, Settings
from radiotread.store import tokens

_SHORTEST_TOKEN = 16


def application(service: Service) -> FastAPI:
    app = FastAPI(
        title="radiotread",
        version=version("radiotread"),
        docs_url=None,  # these two pages load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[KNOWN_PARAMETERS],
        responses={"4XX": {"model": shapes.Problem}, 503: {"model": shapes.Problem}},
    )
    app.state.service = service
    for router in routes.ROUTERS:
        app.include_router(router)
    for kind in errors.EXPECTED:
        app.add_exception_handler(kind, errors.reply_to)
    app.add_middleware(Shortcut, routers=routes.ROUTERS)
    app.add_middleware(Guard, keys=service.keys, admin_token=service.settings.admin_token)
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return app


def run(
    settings: Settings, host: str, port: int, map_path: Path | None, demo: bool, say: Callable[[str], None]
) -> None:
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if 0 < len(settings.admin_token or "") < _SHORTEST_TOKEN and not ip_address(address).is_loopback:
            raise RadiotreadError(
                f"RADIOTREAD_TOKEN needs {_SHORTEST_TOKEN} characters or more to guard a network port"
            )
        service = Service(settings)
        if map_path:
            errands.import_map(service.engine, "default", str(map_path), map_path.read_bytes())
        if demo:
            from radiotread.server.demo import add_demo

            say("Simulating a building")
            add_demo(service)
        service.maps.get("default")
        app = application(service)

        token = None if settings.admin_token else tokens.issue(service.engine, tokens.ADMIN)
        if token:
            say(f"The admin token, shown only this once: {token}")
        site = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        say(f"Serving at {site}/t/{token or 'TOKEN'}/" + "#demo" * demo)
        # With other work on the cores, BLAS threads wait for each other far longer than a scan takes.
        with threadpool_limits(1), service.running():
            gc.freeze()
            gc.set_threshold(20_000)  # the command line's setting suits short runs, and would let garbage pile up
            # No log of requests, since a path may hold a token.
            quiet = uvicorn.Config(
                app, access_log=False, log_level="warning", timeout_graceful_shutdown=5, ws_max_size=4096
            )
            server = uvicorn.Server(quiet)
            app.state.stopping = lambda: server.should_exit  # for the replies that would never end
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise RadiotreadError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own
    return listener
