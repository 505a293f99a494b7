import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from radiotread.radio_map import storage


def folder_contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def bad_files(site, monkeypatch):
    pl.read_csv("test.csv").drop("rss_dbm").write_csv("no_rss.csv")
    pl.read_csv("test.csv").drop("x_m", "y_m", "floor", "room").write_csv("unlabelled.csv")
    Path("cut").write_bytes(Path("site.radiomap").read_bytes()[:5000])
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        site.radio_map.save("newer.radiomap")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv -o site.radiomap", "absent.csv: No such file"),
        ("fit no_rss.csv -o site.radiomap", "rss_dbm"),
        ("fit unlabelled.csv -o site.radiomap", "is labelled"),
        ("fit survey.csv -o site.radiomap --method magic", "no method 'magic'"),
        ("fit survey.csv -o site.radiomap --column rss", "ROLE=HEADER"),
        ("fit survey.csv -o site.radiomap --samples s.geojson", "latitude"),
        ("locate absent.radiomap test.csv", "No such file"),
        ("locate cut test.csv -o survey.csv", "truncated"),
        ("locate newer.radiomap test.csv", "upgrade"),
        ("inspect cut", "truncated"),
        ("inspect test.csv -o report.html", "only for a map"),
        ("evaluate cut test.csv", "truncated"),
        ("evaluate site.radiomap", "give labelled scans"),
        ("evaluate site.radiomap unlabelled.csv", "is labelled"),
        ("evaluate site.radiomap test.csv --method wknn", "leave out the map"),
        ("evaluate test.csv --track", "give one first"),
        ("evaluate site.radiomap test.csv --motion survey.csv", "add --track"),
        ("evaluate site.radiomap unlabelled.csv --track", "two waypoints"),
        ("track site.radiomap test.csv --method magic", "no tracking method 'magic'"),
        ("update site.radiomap unlabelled.csv", "--dry-run"),
        ("update site.radiomap unlabelled.csv -o new --dry-run", "either"),
        ("update site.radiomap unlabelled.csv -o new --method magic", "no update method 'magic'"),
        ("update site.radiomap test.csv -o new --check test.csv", "both an input and a check"),
        ("update site.radiomap test.csv -o new --check unlabelled.csv", "is labelled"),
        ("demo -o test.csv", "cannot make the folder"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, bad_files, line, cause):
    before, result = folder_contents(), run(line, status=1)
    [message] = [line for line in result.err.splitlines() if not line.startswith(("Reading", "Locating", "Tracking"))]
    assert message.startswith("radiotread: ")
    assert cause in message
    assert (result.out, folder_contents()) == ("", before)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit survey.csv -o ../site/survey.csv", "one of the inputs"),
        ("fit survey.csv -o link.csv", "one of the inputs"),
        ("fit survey.csv --venue test.csv -o test.csv", "one of the inputs"),
        ("fit survey.csv -o same.csv --samples same.csv", "two outputs"),
        ("fit survey.csv -o absent/map", "no folder"),
        ("fit survey.csv -o .", "not a regular file"),
        ("fit survey.csv -o map --samples samples.xls", ".csv, .parquet"),
        ("locate site.radiomap test.csv -o site.radiomap", "one of the inputs"),
        ("locate site.radiomap . -o test.csv", "input folder"),
        ("locate site.radiomap test.csv -o fixes.geojson", "latitude"),
        ("track site.radiomap test.csv -o tracks.geojson", "latitude"),
        ("update site.radiomap test.csv -o site.radiomap", "one of the inputs"),
        ("update site.radiomap test.csv --dry-run --report report.pdf", ".html"),
        ("evaluate survey.csv -o report.pdf", ".html"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(run, line, cause):
    Path("link.csv").symlink_to("survey.csv")
    [message] = run(line, status=1).err.splitlines()
    assert cause in message


def test_a_full_disk_leaves_the_output_whole(run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = folder_contents()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in run("fit survey.csv -o site.radiomap --method wknn", status=1).err
    assert folder_contents() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_command_killed_while_writing_leaves_the_output_whole(number):
    script = (
        "import os, signal; from radiotread.cli import main; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"os.fsync = lambda _: signal.raise_signal({number:d}); main()"
    )
    Path("fixes.csv").write_text("earlier")
    before = folder_contents()
    command = [sys.executable, "-c", script, "locate", "site.radiomap", "test.csv", "-o", "fixes.csv"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode in (-number, 128 + number)
    assert "Traceback" not in result.stderr
    assert Path("fixes.csv").read_text() == "earlier"
    assert number == signal.SIGKILL or folder_contents() == before
