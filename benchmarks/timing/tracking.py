"""/track under devices that each send a scan and four 50 Hz sensors every second, against the library's tracker."""

import asyncio
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from radiotread import Motion, RadioMap, Scans, Tracker, fit, simulation
from radiotread.server import limits
from timing import phones, venues
from timing.bars import at_most, print_bar, print_bars_head, print_times
from timing.inputs import Inputs
from timing.measuring import duration
from timing.server import VENUES, request, serving

SENSORS = ("acceleration", "gyroscope", "magnetic", "orientation")
_SECONDS, _WARM_S, _WALKS = 15, 3, 10
_MOST_MB, _MOST_WAIT_S = 6, 1

Second = tuple[Scans, Motion]


class Figures(NamedTuple):
    cpu_s: float  # of the server, for each request
    stored_bytes: float  # likewise
    waits_s: list[float]  # from when each request was due


def run(inputs: Inputs) -> None:
    print_bars_head("Live devices")
    for name, building, survey_walks in ("small", venues.small_building(), 20), ("large", venues.large_building(), 400):
        radio_map = fit(simulation.walked_survey(building, inputs.scaled(survey_walks, 20)))
        radio_map.save(map_path := inputs.scratch / f"tracked-{name}.radiomap")
        seconds = _WARM_S + inputs.scaled(_SECONDS, 2)
        walks = [_seconds(building, seconds, seed) for seed in range(_WALKS)]
        readings = np.mean([len(scan.emitters) for walk in walks for scan, _ in walk])
        for count in (20, limits.LIVE_DEVICES):
            devices = [walks[number % _WALKS] for number in range(count)]
            figures, what = _served(map_path, devices, inputs), f"{name}, {readings:.0f} readings, {count} at once"
            more = f", which is {1 / figures.cpu_s:,.0f} devices on a core"
            print_times(f"{what}: CPU of `/track`", figures.cpu_s, _fed_s(radio_map, devices), at_most(2), more)
        hour_mb, wait_s = 3600 * figures.stored_bytes / 1e6, np.percentile(figures.waits_s, 99)
        print_bar(f"{what}: stored", f"{hour_mb:.1f} MB a device-hour", f"at most {_MOST_MB} MB", hour_mb <= _MOST_MB)
        print_bar(f"{what}: p99 of replies", duration(wait_s), f"at most {_MOST_WAIT_S} s", wait_s <= _MOST_WAIT_S)


def _seconds(building: simulation.Building, count: int, seed: int) -> list[Second]:
    """The first scan has no motion before it."""
    return list(phones.steps(simulation.walk(building, count, scan_interval_s=1, seed=seed), sensors=SENSORS))[1:]


def _fed_s(radio_map: RadioMap, devices: Sequence[Sequence[Second]]) -> float:
    """In the server's order: each device's first second, and then each one's next."""
    trackers, spent_s = [Tracker(radio_map) for _ in devices], []
    with threadpool_limits(1):
        for seconds in zip(*devices, strict=True):
            own, start = list(map(deepcopy, seconds)), time.process_time()  # devices share walks, but not memory
            for tracker, second in zip(trackers, own, strict=True):
                tracker.feed(*second)
            spent_s.append((time.process_time() - start) / len(devices))
    return float(np.mean(spent_s[_WARM_S:]))


def _served(map_path: Path, devices: Sequence[Sequence[Second]], inputs: Inputs) -> Figures:
    def body(number: int, scan: Scans, motion: Motion) -> bytes:
        sent = phones.step_json(scan, motion) | {"device": f"phone {number}"}
        return request(f"{VENUES}default/track", json.dumps(sent))

    requests = [[body(number, *second) for second in seconds] for number, seconds in enumerate(devices)]
    with tempfile.TemporaryDirectory(dir=inputs.scratch) as data, serving(Path(data), map_path) as server:
        asyncio.run(_send(server.port, [own[:_WARM_S] for own in requests]))
        before = np.array([_cpu_s(server.pid), _stored_bytes(Path(data))])
        waits_s = asyncio.run(_send(server.port, [own[_WARM_S:] for own in requests]))
        return Figures(*([_cpu_s(server.pid), _stored_bytes(Path(data))] - before) / len(waits_s), waits_s)


async def _send(port: int, requests: Sequence[Sequence[bytes]]) -> list[float]:
    """Each device has its own connection, and its own moment in the second."""
    start, waits_s = time.monotonic(), []

    async def device(own: Sequence[bytes], phase_s: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for second, one in enumerate(own):
            await asyncio.sleep((due := start + phase_s + second) - time.monotonic())
            writer.write(one)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            reply = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            assert json.loads(reply)["stored"] == 1, reply
            waits_s.append(time.monotonic() - due)
        writer.close()

    await asyncio.gather(*map(device, requests, np.random.default_rng(0).random(len(requests))))
    return waits_s


def _cpu_s(pid: int) -> float:
    """User and system time of all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _stored_bytes(folder: Path) -> int:
    """The size of the database once its log is written back."""
    with closing(sqlite3.connect(folder / "radiotread.sqlite")) as database:
        pages, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size"))
    return pages * size
