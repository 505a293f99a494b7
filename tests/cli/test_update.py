import json
from pathlib import Path

import pytest

import radiotread
from radiotread import simulation
from radiotread.evaluation.trials import unlabelled
from radiotread.formats.writing import write_table


@pytest.fixture(autouse=True)
def _crowd(site, _in_a_copy_of_the_site):
    write_table(unlabelled(simulation.walked_survey(site.building, 6, seed=2)).to_polars(), "crowd.csv")


@pytest.mark.parametrize("method", ["default", "dbscan"])
def test_an_update_writes_a_new_map_and_reports_its_errors(run, site, method):
    old = Path("site.radiomap").read_bytes()
    line = f"update site.radiomap crowd.csv -o new.radiomap --method {method} --check test.csv --report r.html --json"
    result = json.loads(run(line).out)
    assert Path("site.radiomap").read_bytes() == old
    assert [source["scans"] for source in result["sources"]] == [30] * 6
    for when, path in (("before", "site.radiomap"), ("after", "new.radiomap")):
        expected = radiotread.evaluate(radiotread.RadioMap.load(path), radiotread.read("test.csv")).scores
        assert result["check"][when] == pytest.approx(expected._asdict())
    assert all(title in Path("r.html").read_text() for title in ["Where the map changed", "Before and after"])


def test_a_dry_run_gives_a_verdict_and_writes_nothing(run, site):
    later = site.building.changed(moved=0.25, replaced=0.25)
    write_table(unlabelled(simulation.walked_survey(later, 24, seed=2)).to_polars(), "later.csv")
    before = set(Path().iterdir())
    assert "The map was not stale" in run("update site.radiomap crowd.csv --dry-run").out
    assert "The map was stale" in run("update site.radiomap later.csv --dry-run").out
    assert set(Path().iterdir()) == before
