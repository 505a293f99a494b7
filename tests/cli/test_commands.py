import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest

import radiotread
from radiotread.mapping.fitting import METHODS

ODD_NAME = "[red]x[/red] :smile: \x1b]0;title\x07"


def test_fit_writes_a_map_and_its_samples(run, site):
    result = run("fit survey.csv -o new.radiomap --samples samples.csv --json --ignore", site.building.emitters[0])
    assert json.loads(result.out)["left_out"] == {"emitters excluded by name": 1}
    assert all(text in result.err for text in ["Checking labels", "1 x emitters excluded", *site.shifted_walks])
    assert len(pl.read_csv("samples.csv")) == len(radiotread.RadioMap.load("new.radiomap").samples.scans) == 480


def test_locate_gives_the_same_fixes_in_every_form(run, site):
    expected = radiotread.locate(site.radio_map, radiotread.read("test.csv")).to_polars()
    assert json.loads(run("locate site.radiomap test.csv --json").out) == expected.to_dicts()
    assert json.loads(run("locate site.radiomap test.csv -o fixes.parquet --json").out)["fixes"] == 60
    assert pl.read_parquet("fixes.parquet").equals(expected)
    assert run("locate site.radiomap test.csv -o fixes.csv").out == ""
    assert run("locate site.radiomap test.csv").out == Path("fixes.csv").read_text() == expected.write_csv()


def test_locate_accounts_for_what_it_could_not_use(run):
    Path("odd.csv").write_text("scan_id,emitter,rss_dbm\n=1+1,stranger,-50\n=1+1,,-60\n")
    result = run("locate site.radiomap odd.csv")
    assert result.out.splitlines()[1].startswith("'=1+1,,,")
    assert all(text in result.err for text in ["Left out: 1 x", "No fix: 1 x none of", "Located 0 of 1"])


def test_reader_options_reach_the_reader(run):
    pl.read_csv("test.csv").with_columns(Pegel=-pl.col("rss_dbm")).drop("rss_dbm").write_csv("other.csv")
    options = "--column rss_dbm=Pegel --rss-unit negated"
    assert run(f"locate site.radiomap other.csv {options}").out == run("locate site.radiomap test.csv").out
    assert "60 scans" in run(f"inspect other.csv {options}").out


def test_a_georeferenced_map_gives_geojson(run):
    degrees = pl.read_csv("survey.csv").with_columns(lat=48 + pl.col("y_m") / 111e3, lon=11 + pl.col("x_m") / 74e3)
    degrees.drop("x_m", "y_m").write_csv("degrees.csv")
    run("fit degrees.csv -o earth --method wknn")
    run("locate earth test.csv -o fixes.geojson")
    point = json.loads(Path("fixes.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert point == pytest.approx([11, 48], abs=0.001)
    run("track earth test.csv -o tracks.geojson --method kalman")
    assert json.loads(Path("tracks.geojson").read_text())["features"][0]["properties"]["walk_id"] == "walk-1-0"
    assert json.loads(run("inspect earth --json").out)["georeferenced"]


def test_evaluate_scores_a_map_or_compares_methods(run, site):
    scores = json.loads(run("evaluate site.radiomap test.csv --json").out)["scores"]["default"]
    assert scores == pytest.approx(radiotread.evaluate(site.radio_map, site.test).scores._asdict(), abs=0.01)
    assert f"{scores['mean_m']:.2f}" in run("evaluate site.radiomap test.csv").out
    compared = run("evaluate survey.csv --method wknn --method fgrid --folds 2 -o report.html --json")
    assert list(json.loads(compared.out)["scores"]) == ["wknn", "fgrid"]
    assert "Errors on the plan" in Path("report.html").read_text()


def test_inspect_names_doubtful_walks(run, site):
    out = run("inspect site.radiomap -o report.html").out
    assert {line.split()[0] for line in out.splitlines() if "(doubtful)" in line} == site.shifted_walks
    assert "Where coverage is thin" in Path("report.html").read_text()


def test_names_are_neither_markup_nor_escapes(run):
    pl.read_csv("survey.csv").with_columns(device=pl.lit(ODD_NAME)).write_csv("odd.csv")
    run("fit odd.csv -o odd.radiomap --method wknn")
    for shown in (run("inspect odd.radiomap").out, run("inspect", ODD_NAME, status=1).err):
        assert r"[red]x[/red] :smile: \x1b]0;title\x07" in shown


def test_a_terminal_gets_progress_and_no_escapes_from_the_data():
    pl.read_csv("test.csv").head(10).with_columns(scan_id=pl.lit(ODD_NAME)).write_csv("odd.csv")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "radiotread.cli", "locate", "site.radiomap", "odd.csv"]
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert all(text in shown for text in [b"0:00:0", b"Locating", rb"\x1b]0;title"])
    assert b"\x1b]0;" not in shown


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("--help", {"numpy", "polars"}), ("locate site.radiomap test.csv", {"sklearn", "plotly", "scipy.signal", "rich"})],
)
def test_start_up_leaves_heavy_libraries_alone(line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "radiotread.cli", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_version_and_help(run):
    assert run("--version").out == f"radiotread {version('radiotread')}\n"
    assert all(method in run("fit --help").out for method in METHODS)


def test_the_demo_leaves_files_that_give_its_figures(run):
    result = json.loads(run("demo --json").out)
    scores = result["scores"]
    assert result["simulated"]
    assert list(scores) == list(METHODS)
    assert min(scores, key=lambda method: scores[method]["mean_m"]) == "default"
    again = run("evaluate demo/simulated.radiomap demo/simulated-test.csv --json")
    assert json.loads(again.out)["scores"]["default"] == pytest.approx(scores["default"])
    tracks, check = ({name: one["mean_m"] for name, one in result[part].items()} for part in ("tracks", "check"))
    assert tracks["default"] < tracks["scans"]
    assert check["stale"] > 1.3 * max(check["original"], check["updated"])
    assert result["unsurveyed"]["marks and walks"]["mean_m"] < min(check["stale"], 2.5)
    assert "simulated" in Path("demo/report.html").read_text()
