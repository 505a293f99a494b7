"""Real servers on loopback. Most tests share one, and each has a venue of its own."""

import asyncio
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import numpy as np
import pytest
from websockets.sync.client import connect

from radiotread.server import intake
from radiotread.server.learning import learn
from radiotread.server.running import application
from radiotread.server.service import Service, Settings
from radiotread.simulation.surveys import START_MS
from radiotread.store import erasing, jobs

TOKEN = "the-admin-token-of-the-tests"
_numbers = count()


def until(condition, seconds=60):
    """The first true value of a condition."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Client(httpx.Client):
    def __init__(self, url, token, transport=None):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False, transport=transport)

    def ok(self, method, path="", **options):
        reply = self.request(method, str(self.base_url).rstrip("/") + path, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def finished(self, job):
        def closed():
            found = next(one for one in self.ok("GET", "/jobs")["jobs"] if one["id"] == job["job"])
            return found["state"] in ("done", "failed") and found

        return until(closed)


class Server:
    def __init__(self, log, words, token):
        self.log, environment = log, os.environ | {"RADIOTREAD_TOKEN": token or ""}
        with log.open("w") as file:
            command = [sys.executable, "-m", "radiotread.cli", "serve", "--port", "0", *map(str, words)]
            self.process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)

    def ready(self):
        until(lambda: "Serving" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url, shown = re.search(r"Serving at (\S+)/t/(\w+)/", self.log.read_text()).groups()
        self.token = TOKEN if shown == "TOKEN" else shown
        return self

    def client(self, path="", token=None):
        return Client(self.url + path, token or self.token)

    def venue(self, name, token=None):
        client = self.client(f"/v1/venues/{name}", token)
        client.name = name
        return client

    def kill(self):
        self.process.kill()
        self.process.wait()


class Inline:
    """A server in the test's own process, without its chores: the test says when jobs run and time passes."""

    def __init__(self, database, update_after=1000):
        self.settings, self.service = Settings(database, TOKEN, update_after, 30, 1000), None
        self.restart()

    def restart(self):
        self.close()
        self.service = service = Service(self.settings)
        self.engine, service.errands.run = service.engine, self._errand
        service.keys.refresh()

    def close(self):
        if self.service:
            self.service.errands.close()
            self.engine.dispose()

    def venue(self, name="site", token=TOKEN):
        return Client(f"http://inline/v1/venues/{name}", token, httpx.MockTransport(self._answer))

    def work(self):
        """Let things fall quiet, and run every job."""
        for _ in ("fit", "update"):
            with patch.multiple(jobs, now_ms=lambda: time.time_ns() // 10**6 + 2 * jobs.QUIET_MS):
                jobs.start_due(self.engine)
            while job := jobs.claim(self.engine):
                learn(self.engine, job)
        self.service.maps.refresh()

    def expire(self):
        erasing.expire(self.engine, time.time() * 1000 + 1)

    async def _errand(self, errand, *arguments):
        return errand(self.engine, *arguments)

    def _answer(self, request):
        async def answer():
            reply = await httpx.ASGITransport(app).handle_async_request(request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

        app, self._latest.service = _application(), self.service
        app.state.service = self.service
        with ThreadPoolExecutor(1) as pool:  # this thread's event loop may be Playwright's
            return pool.submit(asyncio.run, answer()).result()

    _latest = SimpleNamespace(service=None)


@cache
def _application():
    """Making one takes a second, so all inline servers share it, and its guard asks whichever was last called."""

    class Keys:
        def __getattr__(self, name):
            return getattr(Inline._latest.service.keys, name)

    return application(SimpleNamespace(keys=Keys(), settings=SimpleNamespace(admin_token=TOKEN)))


@pytest.fixture
def inline(tmp_path):
    """Make inline servers, on a new SQLite database unless given another."""
    servers = []

    def inline(database=f"sqlite:///{tmp_path}/radiotread.sqlite", **options):
        servers.append(Inline(database, **options))
        return servers[-1]

    yield inline
    for server in servers:
        server.close()


@pytest.fixture(name="until")
def _until():
    return until


@pytest.fixture
def start(tmp_path):
    """Start a server of the test's own."""
    servers = []

    def start(*words, token=TOKEN):
        servers.append(Server(tmp_path / f"{len(servers)}.log", words, token))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="session")
def map_file(site, tmp_path_factory):
    site.radio_map.save(path := tmp_path_factory.mktemp("map") / "site.radiomap")
    return path


@pytest.fixture(scope="session")
def server(map_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    server = Server(folder / "log", ["--data", folder, "--map", map_file, "--update-after", 300], TOKEN)
    try:
        yield server.ready()
        server.process.terminate()
        server.process.wait(20)
    finally:
        server.kill()
    assert len(server.log.read_text().splitlines()) == 1, server.log.read_text()


@pytest.fixture
def venue(server):
    client = server.venue(f"venue{next(_numbers)}")
    client.ok("PUT")
    return client


@pytest.fixture
def mapped(venue, map_file):
    venue.ok("POST", "/versions", content=map_file.read_bytes())
    return venue


@pytest.fixture(scope="session")
def sent():
    """Scans as the API takes them, with the fields named."""

    def sent(scans, *fields):
        columns = vars(scans) | {"x_m": scans.xy[:, 0], "y_m": scans.xy[:, 1]}
        if scans.frame:
            columns["lat"], columns["lon"] = scans.frame.to_degrees(scans.xy)
        made = []
        for row in range(len(scans)):
            own = scans.readings[row : row + 1]
            heard = zip(scans.emitters[own.emitter], own.rss_dbm.tolist(), own.age_ms.tolist(), strict=True)
            readings = [{"emitter": name, "rss_dbm": rss, "age_ms": age} for name, rss, age in heard]
            made.append({"readings": readings} | {name: np.asarray(columns[name][row]).item() for name in fields})
        return made

    return sent


@pytest.fixture
def socket(server):
    """A WebSocket to the shared server, as its admin."""
    return lambda path: connect(f"{server.url}/t/{server.token}{path}".replace("http", "ws"), proxy=None)


@pytest.fixture(scope="session")
def pieces():
    """A simulated walk's scans and sensors, as a phone would send them every few seconds."""

    def pieces(walk, step_ms=4000):
        for from_ms in np.arange(START_MS, walk.scans.time_ms[-1] + 1, step_ms):
            scans = walk.scans[(walk.scans.time_ms - from_ms) // step_ms == 0]
            yield scans, intake.sensed(intake.between(walk.motion, from_ms, from_ms + step_ms))

    return pieces
