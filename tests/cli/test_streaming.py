"""`locate` gives the same output whether it takes its input whole or in batches."""

import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from radiotread import fit
from radiotread.core import limits
from radiotread.core.frames import Frame

READERS = {
    "": lambda out: pl.read_csv(out.encode()),
    "--json": lambda out: pl.DataFrame(json.loads(out)),
    "--json -o fixes.csv": lambda _: pl.read_csv("fixes.csv"),
    "-o fixes.parquet": lambda _: pl.read_parquet("fixes.parquet"),
    "-o fixes.geojson": lambda _: pl.DataFrame(
        feature["properties"] for feature in json.loads(Path("fixes.geojson").read_text())["features"]
    ),
}


@pytest.fixture
def batched(monkeypatch):
    """From then on, test.csv is some five batches, and too large to be read whole."""

    def shrink():
        size = Path("test.csv").stat().st_size
        monkeypatch.setattr(limits, "BATCH_BYTES", size // 5)
        monkeypatch.setattr(limits, "FILE_BYTES", size // 2)

    return shrink


@pytest.mark.parametrize("options", READERS)
def test_every_output_is_that_of_the_whole_file(run, site, batched, options):
    fit(replace(site.survey, frame=Frame(48.0, 11.0)), method="wknn").save("site.radiomap")
    rows = pl.read_csv("test.csv", infer_schema=False)
    unusable = pl.col("scan_id").rle_id() % 40 == 7
    rows.with_columns(rss_dbm=pl.when(unusable).then(pl.lit("127")).otherwise("rss_dbm")).write_csv("test.csv")
    whole = run(f"locate site.radiomap test.csv {options}")
    expected = READERS[options](whole.out)
    batched()
    result = run(f"locate site.radiomap test.csv {options}")
    assert_frame_equal(READERS[options](result.out), expected, abs_tol=0.011)
    assert len(expected) == len(site.test)
    assert result.err == whole.err and "out of range" in result.err and "No fix" in result.err
    assert "-o" not in options or result.out == whole.out


@pytest.mark.parametrize("options", ["", "--json", "-o survey.csv"])
def test_a_stray_row_at_the_end_gives_no_fix_at_all(run, batched, options):
    lines, before = Path("test.csv").read_text().splitlines(keepends=True), Path("survey.csv").read_bytes()
    Path("test.csv").write_text("".join([lines[0], *lines[2:], lines[1]]))
    batched()
    result = run(f"locate site.radiomap test.csv {options}", status=1)
    assert "sort a file this large by scan" in result.err
    assert (result.out, Path("survey.csv").read_bytes()) == ("", before)
