"""A method from outside the package, through every verb."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pytest

import radiotread
from radiotread import RadioMap, RadiotreadError, compare, evaluate, fit, locate, simulation, track
from radiotread.core.methods import Method


@dataclass(frozen=True)
class Centroid(radiotread.Model):
    places: np.ndarray
    power: float
    remarks: list = field(default_factory=list)

    def estimate(self, readings):
        weight = np.nan_to_num(readings.dense(len(self.places)) + 110.0) ** self.power
        return radiotread.Estimates.at(weight @ self.places / weight.sum(1, keepdims=True))


def centroid(survey, venue, seed, *, power=8.0, remarks=()):
    weight = np.nan_to_num(survey.readings.dense(len(survey.emitters)) + 110.0).T ** 12
    return Centroid(weight @ survey.xy / weight.sum(1, keepdims=True), power, list(remarks))


BUILDING = simulation.Building.random(simulation.Layout(24.0, 14.0, 3), emitters_per_floor=12)
SURVEY, TEST = simulation.survey(BUILDING, 200), simulation.survey(BUILDING, 50, seed=1)


def test_it_is_fitted_calibrated_saved_and_loaded(tmp_path):
    radio_map = fit(SURVEY, method=centroid, power=10)
    radio_map.save(tmp_path / "map")
    loaded = RadioMap.load(tmp_path / "map")
    assert loaded.method == "centroid:power=10" and loaded.layers[0].model.power == 10
    assert locate(loaded, TEST).to_polars().equals(locate(radio_map, TEST).to_polars())
    scores = evaluate(loaded, TEST).scores
    assert scores.mean_m < 4 and scores.radius_coverage > 0.85


def test_a_track_follows_its_own_fixes():
    walk = radiotread.Walk("w", simulation.walked_survey(BUILDING, 1))
    radio_map = fit(SURVEY, method=centroid)
    np.testing.assert_allclose(track(radio_map, walk).xy[0], locate(radio_map, walk.scans).xy[0])


def test_it_is_compared_with_ours_and_with_itself():
    found = compare(SURVEY, methods=[centroid, partial(centroid, power=1), "wknn:k=2"], folds=2)
    assert list(found) == ["centroid", "centroid:power=1", "wknn:k=2"]
    assert found["centroid"].scores.mean_m < 0.8 * found["centroid:power=1"].scores.mean_m
    assert list(compare(SURVEY, methods={"mine": centroid}, folds=2)) == ["mine"]
    with pytest.raises(RadiotreadError, match="two methods are called <lambda>"):
        compare(SURVEY, methods=[lambda *given: centroid(*given), lambda *given: centroid(*given, power=2)])


def test_parameters_are_the_same_as_text_and_as_keywords():
    assert Method.of("wknn: k = 7").parameters == Method.of("wknn", k=7).parameters == {"k": 7}
    assert fit(SURVEY, method="wknn", k=7).layers[0].model.count == 7


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("wknn:kk=3", "no parameter 'kk': it has k"),
        ("wknn:k=many", "k of the method wknn must be a whole number"),
        ("wknn:k", "must be a whole number"),
        ("wknn:k=0", "k must be from 1"),
        ("wkn", "choose from default, "),
        (7, "name, or in fit a function"),
        (lambda survey: None, r"cannot call <lambda>\(survey, venue, seed\)"),
        (lambda survey, venue, seed: None, "must return a radiotread.Model"),
    ],
)
def test_a_wrong_method_is_refused_with_the_cause(method, cause):
    with pytest.raises(RadiotreadError, match=cause):
        fit(SURVEY, method=method)


@pytest.mark.parametrize("held", [object(), {1: 2}, np.array(["a"]), np.array([1j]), np.array([None])])
def test_what_could_not_be_loaded_is_not_saved(tmp_path, held):
    radio_map = fit(SURVEY, method=centroid, remarks=[held])
    with pytest.raises(RadiotreadError, match="cannot save the map: it holds a"):
        radio_map.save(tmp_path / "map")
    assert not list(tmp_path.iterdir())


def test_a_map_imports_an_installed_method_and_nothing_that_it_only_names(tmp_path, monkeypatch):
    source = """
        import dataclasses, pathlib, radiotread

        pathlib.Path("imported").touch()

        @dataclasses.dataclass
        class Spot(radiotread.Model):
            x_m: float

            def estimate(self, readings):
                return radiotread.Estimates.at([[self.x_m, 0]] * len(readings))

        def spot(survey, venue, seed, *, x_m=0.0):
            return Spot(x_m)
    """
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spots.py").write_text(textwrap.dedent(source))
    (points := tmp_path / "spots-1.dist-info/entry_points.txt").parent.mkdir()
    points.with_name("METADATA").write_text("Name: spots\nVersion: 1\n")
    points.write_text("[radiotread.methods]\nspot = spots:spot\n")
    monkeypatch.syspath_prepend(tmp_path)
    fit(SURVEY, method="spot:x_m=3").save("map")
    (tmp_path / "scans.csv").write_text("scan_id,emitter,rss_dbm\n" + "".join(f"1,{e},-50\n" for e in SURVEY.emitters))

    def located():
        (tmp_path / "imported").unlink()
        command = [sys.executable, "-m", "radiotread.cli", "locate", "map", "scans.csv", "--json"]
        return subprocess.run(command, capture_output=True, text=True)

    assert '"x_m": 3.0' in json.dumps(json.loads(located().stdout))
    points.unlink()
    assert "'spots.Spot', of a method from outside radiotread: install" in located().stderr
    assert not (tmp_path / "imported").exists()
