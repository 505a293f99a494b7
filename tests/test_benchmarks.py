"""The speed benchmark on tiny simulated inputs, so that it keeps up with the library. No time is judged."""

import re
import signal
import sys
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from radiotread import cli, simulation

SCALE = 0.002
MODULES = (
    "calls",
    "features",
    "growth",
    "inputs",
    "measuring",
    "peers",
    "placing",
    "server",
    "serving",
    "sizing",
    "venues",
    "walking",
)
TRACE = "1000\tTYPE_WAYPOINT\t1\t2\n1100\tTYPE_WIFI\tshop\t00:00:5e:00:53:01\t-50\t2412\t1050\n"


@pytest.fixture(scope="module")
def timing(require):
    require(sys.platform == "linux", "Linux")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
        yield SimpleNamespace(**{name: import_module(f"timing.{name}") for name in MODULES})


@pytest.fixture(scope="module")
def served(timing, tmp_path_factory):
    """The small venue, and one server of it in place of a new one for each figure."""
    folder = tmp_path_factory.mktemp("served")
    site = timing.venues.small(timing.inputs.Inputs(folder, folder, SCALE))
    timing.calls.fit(site / "survey.pickle")().save(site.map)
    with timing.server.serving(site / "data", site.map) as server, pytest.MonkeyPatch.context() as patch:
        for module in timing.features, timing.serving:
            patch.setattr(module, "serving", lambda *_: nullcontext(server))
        yield site, server


@pytest.fixture
def inputs(timing, tmp_path, monkeypatch):
    """Calls and commands run once and in this process, since starting Python would be most of the time."""

    def run_here(words):
        if tuple(words[:3]) == timing.measuring.RADIOTREAD:
            monkeypatch.setattr(sys, "argv", words[2:])
            with pytest.raises(SystemExit) as exit:
                cli.main()
            assert exit.value.code == 0, words

    monkeypatch.setattr(timing.measuring, "run_to_the_end", run_here)
    for module in timing.measuring, timing.growth, timing.sizing:
        monkeypatch.setattr(module, "elsewhere", lambda function, *arguments: function(*arguments))
    for module in timing.features, timing.growth, timing.peers, timing.walking:
        monkeypatch.setattr(module, "_RUNS", 1)
    handler = signal.getsignal(signal.SIGTERM)
    yield timing.inputs.Inputs(tmp_path, tmp_path, SCALE)
    signal.signal(signal.SIGTERM, handler)


def rows(capsys):
    """The cells of each printed row of a table, by its first."""
    lines = re.findall(r"^\| (.*) \|$", capsys.readouterr().out, re.MULTILINE)
    assert not re.search(r"\b(nan|inf)\b", "\n".join(lines))
    return {head: cells for head, *cells in (line.split(" | ") for line in lines)}


def test_a_peak_is_of_the_process_that_works_and_not_of_its_parent(timing):
    def peak_mb(code):
        return timing.measuring.alone(partial(timing.measuring.command, sys.executable, "-c", code)).peak_bytes / 1e6

    _held = b"x" * 300_000_000
    assert 150 < peak_mb("b'x' * 150_000_000") < 200


def test_a_command_that_fails_is_not_timed(timing):
    with pytest.raises(RuntimeError, match="no such map"):
        timing.measuring.best(timing.measuring.command(sys.executable, "-c", "exit('no such map')"), 1)


def test_every_feature_runs_through_each_interface_that_offers_it(timing, inputs, served):
    site, server = served
    cells = timing.features.measured(site)
    assert server.ask("survey0").json()["version"] == 1
    assert server.ask("default").json()["job"]["kind"] == "update"
    assert [name for name, (*_, http) in cells.items() if http == "not offered"] == ["track, smoothed", "evaluate"]
    assert sum(bool(re.fullmatch(r"[\d.]+ \w+, [\d,]+ MB", cell)) for row in cells.values() for cell in row) == 25


def test_peers_and_sizing_give_every_figure(timing, inputs, served, monkeypatch, capsys):
    building = simulation.Building.random(simulation.Layout(16, 10, 2), emitters_per_floor=8)
    walks = [simulation.walk(building, 20, seed=seed) for seed in range(11)]
    scans = simulation.survey(building, 60)
    vars(inputs).update(mall=(walks[:10], walks[10:]), uji=(scans[:55], scans[55:]))
    (inputs.data / "mall/F1").mkdir(parents=True)
    (inputs.data / "mall/F1/walk.txt").write_text(TRACE)
    monkeypatch.setattr(timing.peers, "flat_search", lambda known, asked: lambda: known @ asked.T)  # CI has no faiss
    timing.peers.run(inputs)
    timing.sizing.run(inputs)
    table = rows(capsys)
    assert all(re.search("met|Missed", cell) for what in timing.peers.BARS for cell in table[what][2:])
    assert sum(cells[-1] in ("yes", "**no**") for cells in table.values()) == 11
    assert len(table["One venue"]) == len(list(table.values())[-1])


def test_growth_compares_campuses_with_their_tenths(timing, inputs, monkeypatch, capsys):
    campus, one_floor = simulation.campus, {"floors": 1, "emitters_per_floor": 100, "scans_per_floor": 25}
    monkeypatch.setattr(simulation, "campus", lambda _, **sizes: campus(1, **sizes | one_floor))
    timing.growth.run(inputs)
    table = rows(capsys)
    assert "`fit`: 2,000 scans on 50 floors, against 200 scans on 5 floors" in table
    assert sum(cells[-1] in ("yes", "**no**") for cells in table.values()) == 10


def test_placing_gives_every_figure(timing, inputs, capsys):
    building = simulation.Building.random(simulation.Layout(16, 10, 2), emitters_per_floor=8)
    vars(inputs).update(mall=([simulation.walk(building, 20, seed=seed) for seed in range(8)], []))
    timing.placing.run(inputs)
    assert sum(cells[-1] in ("yes", "**no**") for cells in rows(capsys).values()) == 5
