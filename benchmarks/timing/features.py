"""Every feature through every interface, on a small and a large simulated venue."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tables import print_head, print_row

from timing import calls, phones, venues
from timing.inputs import Inputs, fitted
from timing.measuring import RADIOTREAD, Work, alone, command, watched
from timing.server import Server, serving
from timing.venues import Site

_RUNS, _WITHIN_S, _HTTP_WITHIN_S = 3, 1.0, 6.0
_SCANS_A_REQUEST = 1000  # which keeps a body under the server's limit
_NOTES = (
    "A library call has its inputs in memory. A command starts Python and reads CSV: `inspect` for read and report, and"
    " `locate` on one scan for load. HTTP stores what it reads, tracks or loads, and tracks a scan a request. Its"
    " memory adds up the server's processes."
)


class Feature(NamedTuple):
    name: str
    library: Callable[[], Work]
    words: list[object]
    http: Callable[[Server], Work] | None
    http_runs: int = 2  # the first may have to start the server's helper process


def features(site: Site) -> list[Feature]:
    """In order, since the server fits what it has read and updates from what it has tracked."""
    on_test, on_crowd = (
        partial(partial, calls.on_map, map_path=site.map, data=site / f"{name}.pickle") for name in ("test", "crowd")
    )
    walks = site.map, site / "crowd.csv", "--motion", site / "motion.csv"
    table, new_map, page = site / "out.csv", site / "out.radiomap", site / "out.html"
    return [
        Feature(
            "read",
            partial(calls.read, site / "survey.csv"),
            ["inspect", site / "survey.csv"],
            partial(_uploading, site / "survey.csv", "uploads?name=survey.csv", "survey"),
        ),
        Feature(
            "fit",
            partial(calls.fit, site / "survey.pickle"),
            ["fit", site / "survey.csv", "-o", new_map],
            lambda server: partial(server.finish, "survey0", "fit"),
            http_runs=1,
        ),
        Feature(
            "locate", on_test("locate"), ["locate", site.map, site / "test.csv", "-o", table], partial(_locating, site)
        ),
        Feature(
            "track, live",
            on_crowd("track", live=True),
            ["track", *walks, "--live", "-o", table],
            partial(_tracking, site),
            http_runs=1,
        ),
        Feature("track, smoothed", on_crowd("track"), ["track", *walks, "-o", table], None),
        Feature(
            "update",
            on_crowd("update"),
            ["update", *walks, "-o", new_map],
            lambda server: partial(server.finish, "default", "update"),
            http_runs=1,
        ),
        Feature("evaluate", on_test("evaluate"), ["evaluate", site.map, site / "test.csv"], None),
        Feature(
            "report",
            partial(calls.report, site.map, page),
            ["inspect", site.map, "-o", page],
            lambda server: partial(server.ask, "default/versions/1/report"),
        ),
        Feature(
            "load",
            partial(calls.load, site.map),
            ["locate", site.map, site / "one.csv"],
            partial(_uploading, site.map, "versions", "map"),
        ),
    ]


def run(inputs: Inputs) -> None:
    sites = {"Small": venues.small(inputs), "Large": venues.large(inputs)}
    columns = [f"{size}: {interface}" for size in sites for interface in ("library", "command", "HTTP")]
    halves = list(map(measured, sites.values()))
    print_head("Simulated", columns)
    for name in halves[0]:
        print_row(name, [cell for half in halves for cell in half[name]])
    print("", *(f"{size}: {site.description}." for size, site in sites.items()), _NOTES, sep="\n")


def measured(site: Site) -> dict[str, list[str]]:
    _, fit_cost = fitted(site / "survey.pickle", _RUNS, _WITHIN_S)
    rows = {}
    with tempfile.TemporaryDirectory(dir=site.folder) as data:
        for feature in features(site):
            rows[feature.name] = [
                str(fit_cost if feature.name == "fit" else alone(feature.library, _RUNS, _WITHIN_S)),
                str(alone(partial(command, *RADIOTREAD, *feature.words), _RUNS, _WITHIN_S)),
                _served(feature, Path(data), site) if feature.http else "not offered",
            ]
    return rows


def _served(feature: Feature, data: Path, site: Site) -> str:
    """By a new server, so that its peak holds nothing of the feature before."""
    with serving(data, site.map) as server:
        return str(watched(server.pid, feature.http(server), feature.http_runs, _HTTP_WITHIN_S))


def _uploading(file: Path, route: str, venue: str, server: Server) -> Work:
    """Each time to a new venue, where it is no duplicate."""
    body, numbers = file.read_bytes(), count()
    return lambda: server.ask(f"{venue}{next(numbers)}/{route}", body)


def _locating(site: Site, server: Server) -> Work:
    test = calls.fetched(site / "test.pickle")
    scans = [phones.scan_json(test, row) for row in range(len(test))]
    starts = range(0, len(scans), _SCANS_A_REQUEST)
    return _posting(server, "locate", [{"scans": scans[start : start + _SCANS_A_REQUEST]} for start in starts])


def _tracking(site: Site, server: Server) -> Work:
    crowd = calls.fetched(site / "crowd.pickle")
    return _posting(server, "track", [phones.step_json(*step) for walk in crowd for step in phones.steps(walk)])


def _posting(server: Server, route: str, bodies: list[dict]) -> Work:
    texts = list(map(json.dumps, bodies))
    return lambda: [server.ask(f"default/{route}", text) for text in texts]
