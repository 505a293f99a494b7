"""/locate on loopback: its rate against routes that only parse, its p99 during an update, and the server's memory.

uv run benchmarks/serving.py MAP [--requests 100000] [--seconds 110]

The scans sent are the map's own samples, one a request. It stops at the count or the time, whichever comes first.
"""

import argparse
import json
import multiprocessing
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

import radiotread
from radiotread.server import shapes

TOKEN, VENUE = secrets.token_hex(16), "/v1/venues/default"


class Reading(BaseModel):
    emitter: str
    rss_dbm: float
    age_ms: float | None = None


class Scan(BaseModel):
    readings: list[Reading]


class Batch(BaseModel):
    scans: list[Scan]


def only_parse(listener):
    app = FastAPI()

    @app.post("/models")
    async def models(batch: Batch):
        return {}

    @app.post("/dictionaries")
    async def dictionaries(batch: shapes.Batch):
        return {}

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def sent(scans, row, noise_db=0):
    own = scans.readings[row : row + 1]
    rss_dbm = own.rss_dbm + np.random.default_rng(row).normal(0, noise_db, len(own.rss_dbm))
    heard = zip(scans.emitters[own.emitter], rss_dbm.round().tolist(), own.age_ms.round().tolist(), strict=True)
    return {"readings": [{"emitter": name, "rss_dbm": rss, "age_ms": age} for name, rss, age in heard]}


class Load:
    """A client of bare sockets, since an HTTP library would take more time than the server does."""

    def __init__(self, port, path, bodies):
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json"
        self.requests = cycle([f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode() for body in bodies])
        self.port, self.count = port, 0

    def run(self, seconds, connections):
        """The milliseconds of each round, in which every connection has one request answered."""
        rounds_ms, end = [], time.perf_counter() + seconds
        with ExitStack() as stack:
            links = [
                stack.enter_context(socket.create_connection(("127.0.0.1", self.port))) for _ in range(connections)
            ]
            while (start := time.perf_counter()) < end:
                for link in links:
                    link.sendall(next(self.requests))
                for link in links:
                    reply = link.recv(65536)
                    assert reply.startswith(b"HTTP/1.1 200"), reply
                    while not reply.endswith(b"}"):
                        reply += link.recv(65536)
                rounds_ms.append(1000 * (time.perf_counter() - start))
        self.count += connections * len(rounds_ms)
        return rounds_ms

    def rate(self, connections):
        rounds_ms = self.run(0.8, connections)
        return 1000 * connections * len(rounds_ms) / sum(rounds_ms)


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def start_servers(stack, map_path):
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    peer = multiprocessing.get_context("spawn").Process(target=only_parse, args=[listener])
    peer.start()
    stack.callback(peer.kill)
    command = [sys.executable, "-m", "radiotread.cli", "serve", "--port", "0", "--update-after", "0", "--map", map_path]
    command += ["--data", stack.enter_context(tempfile.TemporaryDirectory())]
    server = subprocess.Popen(command, env=os.environ | {"RADIOTREAD_TOKEN": TOKEN}, stderr=subprocess.PIPE, text=True)
    stack.callback(server.kill)
    if not (found := re.search(r"127.0.0.1:(\d+)", line := server.stderr.readline())):
        sys.exit(line)
    return server.pid, int(found[1]), listener.getsockname()[1]


def during_an_update(port, load, scans):
    """Latencies for as long as an update from noisy copies of the samples runs, up to 20 s."""
    url, headers = f"http://127.0.0.1:{port}{VENUE}", {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(headers=headers, timeout=60, trust_env=False) as client:
        for start in range(0, min(len(scans), 2000), 200):
            crowd = [sent(scans, row, 3) | {"device": f"d{row // 50}"} for row in range(start, len(scans))[:200]]
            client.post(f"{url}/scans", json={"scans": crowd}).raise_for_status()
        client.post(f"{url}/update").raise_for_status()
        latencies_ms = []
        for _ in range(20):
            latencies_ms += load.run(1, 1)
            if (job := client.get(url).json()["job"])["state"] in ("done", "failed"):
                break
        return latencies_ms, job


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map")
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=110)
    arguments = parser.parse_args()
    end = time.monotonic() + arguments.seconds
    scans = radiotread.RadioMap.load(arguments.map).samples.scans
    rows = np.random.default_rng(0).permutation(len(scans))[:2000].tolist()
    bodies = [json.dumps({"scans": [sent(scans, row)]}) for row in rows]
    print(
        f"{len(bodies)} scans of {scans.readings.counts[rows].mean():.0f} readings on average, {os.cpu_count()} cores"
    )

    with ExitStack() as stack:
        pid, port, peer_port = start_servers(stack, arguments.map)
        locate = Load(port, f"{VENUE}/locate", bodies)
        loads = locate, Load(peer_port, "/models", bodies), Load(peer_port, "/dictionaries", bodies)
        print("Requests a second, and the share of it that /locate has")
        print("connections  /locate  parsing to pydantic models  parsing to typed dictionaries")
        for connections in (1, 8, 32):
            own, *peers = np.median([[load.rate(connections) for load in loads] for _ in range(3)], axis=0)
            print(f"{connections:11}  {own:7.0f}" + "".join(f"{rate:22.0f} ({own / rate:.2f})" for rate in peers))

        idle_ms, memory = locate.run(5, 1), []
        while not memory or (locate.count < arguments.requests and time.monotonic() < end - 25):
            locate.rate(32)
            memory.append((locate.count, megabytes(pid)))
        print(
            "Memory: "
            + ", ".join(
                f"{size:.1f} MB at {count:,}" for count, size in [memory[0], memory[len(memory) // 2], memory[-1]]
            )
            + " requests"
        )

        busy_ms, job = during_an_update(port, locate, scans)
        for name, latencies_ms in (("Idle", idle_ms), (f"During an update (then {job['state']})", busy_ms)):
            p50, p99, worst = np.percentile(latencies_ms, [50, 99, 100])
            print(f"{name}: median {p50:.2f} ms, p99 {p99:.2f} ms, worst {worst:.0f} ms of {len(latencies_ms):,}")


if __name__ == "__main__":
    main()
