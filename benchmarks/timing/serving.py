"""/locate on loopback: its rate against routes that only parse, its latency during an update, and memory under load."""

import json
import socket
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radiotread import RadioMap, Scans
from timing import phones
from timing.bars import at_least, at_most, print_bar
from timing.inputs import Inputs, whole_mall
from timing.measuring import duration, megabytes, memory
from timing.parsing import only_parsing
from timing.server import VENUES, Server, request, serving

CONNECTIONS = (1, 8, 32)
_SCANS, _REQUESTS = 2000, 100_000
_BURST_S, _BURSTS_IN_AN_UPDATE = 0.5, 20
_FLAT = 1.05


class Figures(NamedTuple):
    readings: float  # in a request, on average
    rates: dict[int, np.ndarray]  # by connections: requests a second to /locate, /models and /dictionaries
    memory_after: dict[int, int]  # bytes, by requests so far
    idle_s: list[float]
    updating_s: list[float]


class Load:
    """A client of bare sockets, since an HTTP library would take more time than the server does."""

    def __init__(self, port: int, path: str, bodies: list[str], burst_s: float) -> None:
        self.requests = cycle([request(path, body) for body in bodies])
        self.address, self.burst_s, self.count = ("127.0.0.1", port), burst_s, 0

    def burst(self, connections: int = 1) -> list[float]:
        """The seconds of each round, in which every connection has one request answered."""
        rounds_s, end = [], time.perf_counter() + self.burst_s
        with ExitStack() as stack:
            links = [stack.enter_context(socket.create_connection(self.address)) for _ in range(connections)]
            while not rounds_s or time.perf_counter() < end:
                start = time.perf_counter()
                for link in links:
                    link.sendall(next(self.requests))
                for link in links:
                    reply = link.recv(65536)
                    assert reply.startswith(b"HTTP/1.1 200"), reply
                    while not reply.endswith(b"}"):
                        reply += link.recv(65536)
                rounds_s.append(time.perf_counter() - start)
        self.count += connections * len(rounds_s)
        return rounds_s

    def rate(self, connections: int) -> float:
        return connections / np.mean(self.burst(connections))


@cache
def of_the_mall(inputs: Inputs) -> Figures:
    map_path, _ = whole_mall(inputs)
    with tempfile.TemporaryDirectory(dir=inputs.scratch) as data, serving(Path(data), map_path) as server:
        return measured(server, RadioMap.load(map_path).samples.scans, inputs)


def measured(server: Server, scans: Scans, inputs: Inputs) -> Figures:
    """Each request is one of the scans."""
    rows, burst_s = np.random.default_rng(0).permutation(len(scans))[:_SCANS].tolist(), _BURST_S * inputs.scale
    bodies = [json.dumps({"scans": [phones.scan_json(scans, row)]}) for row in rows]
    locate = Load(server.port, f"{VENUES}default/locate", bodies, burst_s)
    with only_parsing() as port:
        loads = locate, *(Load(port, path, bodies, burst_s) for path in ("/models", "/dictionaries"))
        rates = {n: np.median([[load.rate(n) for load in loads] for _ in range(3)], axis=0) for n in CONNECTIONS}
    idle_s = [seconds for _ in range(6) for seconds in locate.burst()]
    memory_after = {locate.count: memory(server.pid)}
    while locate.count < inputs.scaled(_REQUESTS):
        locate.burst(max(CONNECTIONS))
    memory_after[locate.count] = memory(server.pid)
    return Figures(scans.readings.counts[rows].mean(), rates, memory_after, idle_s, _updating_s(server, locate, scans))


def print_figures(figures: Figures) -> None:
    bar = at_least(0.5)
    for connections, (own, models, dictionaries) in figures.rates.items():
        shares = f"{own / models:.2f}x parsing to models, and {own / dictionaries:.2f}x to typed dictionaries"
        what = f"mall: `/locate`, {connections} at a time, against routes that only parse"
        print_bar(what, f"{own:,.0f} a second: {shares}", f"{bar} the first", bar.holds(own / models))

    (median_s, idle_s), busy_s = np.percentile(figures.idle_s, [50, 99]), np.percentile(figures.updating_s, 99)
    latencies = (
        f"{duration(busy_s)} against {duration(idle_s)}: {busy_s / idle_s:.2f}x as long."
        f" The slowest took {duration(max(figures.updating_s))}, and the idle median is {duration(median_s)}"
    )
    bar = at_most(3)
    print_bar("mall: `/locate`'s p99 during an update, against idle", latencies, bar, bar.holds(busy_s / idle_s))

    sizes, bar = list(figures.memory_after.values()), at_most(_FLAT)
    held = ", and ".join(f"{megabytes(size)} after {count:,} requests" for count, size in figures.memory_after.items())
    print_bar("mall: the server's memory under load", held, bar, bar.holds(sizes[-1] / sizes[0]))


def _updating_s(server: Server, locate: Load, scans: Scans) -> list[float]:
    """Latencies while an update from noisy copies of the scans runs."""
    crowd = [phones.scan_json(scans, row, 3) | {"device": f"d{row // 50}"} for row in range(min(len(scans), _SCANS))]
    for start in range(0, len(crowd), 200):
        server.ask("default/scans", json.dumps({"scans": crowd[start : start + 200]}))
    server.ask("default/update", "")
    latencies_s = []
    for _ in range(_BURSTS_IN_AN_UPDATE):
        latencies_s += locate.burst()
        if not server.busy("default"):
            break
    return latencies_s
