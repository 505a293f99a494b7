import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import radiotread


@pytest.mark.parametrize(
    ("flags", "options"), [("", {}), ("--live", {"live": True}), ("--method kalman", {"method": "kalman"})]
)
def test_the_command_gives_the_librarys_track(run, site, flags, options):
    expected = radiotread.track(site.radio_map, radiotread.read_walks("test.csv"), **options).to_polars()
    run(f"track site.radiomap test.csv -o tracks.parquet {flags}")
    assert pl.read_parquet("tracks.parquet").equals(expected)
    assert expected.columns[:6] == ["walk_id", "time_ms", "x_m", "y_m", "floor", "radius_m"]


def test_a_table_of_motion_adds_steps(run):
    starts = pl.read_csv("test.csv").group_by("walk_id").agg(pl.min("time_ms"))
    starts.with_columns(speed_mps=1.0, heading_deg=90).write_csv("motion.csv")
    assert len(pl.read_csv(io.StringIO(run("track site.radiomap test.csv --motion motion.csv").out))) > 6 * 60


def test_a_walk_with_no_fix_is_named_and_the_rest_are_tracked(run):
    Path("lost.csv").write_text("walk_id,time_ms,emitter,rss_dbm\nlost,1000,stranger,-50\nlost,1000,,-60\n")
    result = run("track site.radiomap test.csv lost.csv --time-format ms -o tracks.csv --json")
    assert (json.loads(result.out)["rows"], json.loads(result.out)["fixes"]) == (61, 60)
    assert all(text in result.err for text in ["Not tracked: lost (no usable scan", "Left out: 1 x"])


def test_evaluate_scores_tracks_by_method(run, site):
    scores = json.loads(run("evaluate site.radiomap test.csv --live --json -o report.html").out)["scores"]
    expected = radiotread.evaluate(site.radio_map, radiotread.read_walks("test.csv"), method="kalman", live=True)
    assert list(scores) == ["default", "kalman", "scans"]
    assert scores["kalman"]["mean_m"] == pytest.approx(np.mean(expected.error_m))
    assert "<h2>Tracks</h2>" in Path("report.html").read_text()
    out = run("evaluate site.radiomap test.csv --track --method scans").out
    assert "54 waypoints" in out
    assert "kalman" not in out
