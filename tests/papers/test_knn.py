from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from radiotread import RadiotreadError, evaluate, fit, simulation
from radiotread.papers.knn.distances import NearestScans

BUILDING = simulation.Building.random(simulation.Layout(24.0, 14.0, 3), emitters_per_floor=8)
POINTS = np.mgrid[1:24:2, 1:14:2].reshape(2, -1).T
SURVEY, TEST = simulation.scans_at(BUILDING, POINTS.repeat(8, 0)), simulation.survey(BUILDING, 300, seed=1)


@pytest.mark.parametrize(
    ("distance", "metric", "power"),
    [("sorensen", "braycurtis", np.e), ("cosine", "cosine", 2), ("euclidean",) * 2 + (1,)],
)
def test_the_nearest_are_those_of_a_plain_search(distance, metric, power):
    model = NearestScans(SURVEY.readings, SURVEY.xy, SURVEY.floor, 8, 5, distance, None)
    expected = cdist(
        *((scans.readings.dense(8, -105).astype(float) + 105) ** power for scans in (TEST, SURVEY)), metric
    )
    rows, found = model.nearest(TEST.readings, 5)
    np.testing.assert_allclose(found ** (2 if metric == "cosine" else 1), np.sort(expected)[:, :5], atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(expected, rows, 1), np.sort(expected)[:, :5], atol=1e-6)


def test_tuning_is_not_misled_by_repeats_at_a_point():
    repeated = simulation.scans_at(BUILDING, POINTS)[np.arange(len(POINTS)).repeat(8)]
    tuned, nearest = fit(repeated, method="knn"), fit(repeated, method="knn:k=1,distance=euclidean")
    assert tuned.layers[0].settings["neighbours"] > 8
    assert evaluate(tuned, TEST).scores.mean_m < 0.9 * evaluate(nearest, TEST).scores.mean_m


def test_stale_readings_are_left_out_where_they_mislead():
    readings, rng = SURVEY.readings, np.random.default_rng(0)
    stale = rng.random(len(readings.emitter)) < 0.15
    rss_dbm = np.where(stale, rng.uniform(-40, -20, len(stale)), readings.rss_dbm).astype(np.float32)
    survey = replace(SURVEY, readings=replace(readings, rss_dbm=rss_dbm, age_ms=stale * np.float32(20_000)))
    assert fit(survey, method="knn").layers[0].settings["oldest_ms"] <= 10_000


@pytest.mark.parametrize(("method", "cause"), [("knn:k=-1", "at least 1"), ("knn:distance=l3", "choose from sorensen")])
def test_wrong_parameters_are_refused(method, cause):
    with pytest.raises(RadiotreadError, match=cause):
        fit(SURVEY, method=method)
