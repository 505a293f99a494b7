"""The manual's examples run, its links lead somewhere, and its references leave nothing out."""

import inspect
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import radiotread
from radiotread import cli, simulation
from radiotread.evaluation.trials import unlabelled

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```|^    (radiotread [^\n]*)", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"(?:\\\n|'[^']*'|.)+")
SETTING_UP = ("python3", "uv", "dask")  # installing, the benchmarks, and other machines
ADDRESS = "http://127.0.0.1:8000"
SCHEDULER = "tcp://10.0.0.5:8786"


def examples(name):
    """Each Python block, and each command."""
    for language, block, indented in BLOCK.findall(PAGES[name].read_text()):
        if language == "python":
            yield "python", block
        else:
            commands = [(command.split()[0], command) for command in COMMAND.findall(block or indented)]
            yield from (pair for pair in commands if pair[0] not in SETTING_UP)


@pytest.fixture(scope="module")
def own_data(site, tmp_path_factory):
    """The files that the pages take for the reader's own."""
    folder, building, test = tmp_path_factory.mktemp("own"), site.building, site.test
    walks = simulation.walked_survey(building, 6, scan_interval_s=3.0, seed=2)
    (folder / "walks").mkdir()
    tables = {"survey": site.survey, "labelled": test, "scans": unlabelled(test), "walks/all": unlabelled(walks)}
    for name, scans in tables.items():
        scans.to_polars().write_csv(folder / f"{name}.csv")
    waypoints = walks.to_polars().select("walk_id", "time_ms", "x_m", "y_m", "floor").unique(maintain_order=True)
    waypoints.write_csv(folder / "waypoints.csv")
    anchors = pl.DataFrame(building.places, ["x_m", "y_m", "floor"], orient="row")
    anchors.with_columns(emitter=pl.Series(list(building.emitters))).write_csv(folder / "anchors.csv")
    site.radio_map.save(folder / "site.radiomap")

    rss = test.readings.dense(len(test.emitters))
    heard = [{name: int(dbm) for name, dbm in zip(test.emitters, row, strict=True) if dbm < 0} for row in rss]
    dump = "\n".join(json.dumps({"l": room, "s": {"wifi": wifi}}) for room, wifi in zip(test.room, heard, strict=True))
    for name in ("dump.jsons", "scans.jsons"):
        (folder / name).write_text(dump)
    np.save(folder / "rss.npy", rss)
    np.save(folder / "xy.npy", test.xy)
    np.savetxt(folder / "coordinates.csv", np.column_stack([test.xy, test.floor]), delimiter=",")
    (folder / "rssis.csv").write_text("\n".join(",".join(f"{i}:{dbm}" for i, dbm in enumerate(row)) for row in rss))
    return folder


@pytest.fixture
def run(monkeypatch):
    """A command in this process, which spares it the imports."""

    def run(words):
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as exit:
            cli.main()
        assert exit.value.code == 0, words

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def serve(monkeypatch):
    """Start a server, but on a free port of the loopback, and give its address."""
    monkeypatch.setenv("RADIOTREAD_TOKEN", "the-admin-token-of-the-docs")
    monkeypatch.delenv("RADIOTREAD_DATABASE", raising=False)

    def serve(words):
        command = [sys.executable, "-m", "radiotread.cli", *words[1:], "--host", "127.0.0.1", "--port", "0"]
        server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        said = server.stderr.readline()
        assert said.startswith("Serving at"), said
        return re.search(r"http://127.0.0.1:\d+", said)[0]

    with ExitStack() as stack:
        yield serve


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))])
def test_the_examples_run(page, own_data, run, serve, require, request, tmp_path, monkeypatch):
    if page == "tutorial.md":
        require((archive := ROOT.parent / "shared/data/uji.tar.xz").exists(), "the UJIIndoorLoc data in ../shared")
        shutil.unpack_archive(archive, tmp_path)
        monkeypatch.chdir(tmp_path / "uji")
    else:
        monkeypatch.chdir(shutil.copytree(own_data, tmp_path / "own"))
    names = {}
    for program, example in examples(page):
        if SCHEDULER in example:
            example = example.replace(SCHEDULER, request.getfixturevalue("cluster").scheduler_address)
        if program == "python":
            exec(example, names)
        elif example.startswith("radiotread serve"):
            address = serve(shlex.split(example))
        elif program == "radiotread":
            run(shlex.split(example.replace("\\\n", ""), comments=True))
        else:
            assert program == "curl"
            assert ADDRESS in example
            require(shutil.which("curl"), "curl")
            subprocess.run(
                f"{example.replace(ADDRESS, address)} --fail-with-body --noproxy '*'", shell=True, check=True
            )


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / (path or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    assert {"README.md", *re.findall(r"\(docs/([\w-]+\.md)", PAGES["README.md"].read_text())} == set(PAGES)


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_the_command_line_reference_names_every_option(command, run, capsys):
    run(["radiotread", command, "--help"])
    offered = set(re.findall(r"(?:^  |, )(--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    sections = dict(part.split("\n", 1) for part in PAGES["command-line.md"].read_text().split("\n## "))
    assert "--help" in offered
    assert offered <= set(re.findall(r"--[\w-]+", sections[command] + sections["Shared options"]))


@pytest.mark.parametrize("name", radiotread.__all__)
def test_the_python_reference_has_every_name_with_its_parameters(name):
    page, public = PAGES["python.md"].read_text(), getattr(radiotread, name)
    if call := re.search(rf"`{name}\((.*?)\)`", page):
        assert re.findall(r"(?:^|, )\**(\w+)", call[1]) == list(inspect.signature(public).parameters)
    else:
        assert inspect.isclass(public)
        assert f"`{name}`" in page
