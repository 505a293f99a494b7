import math
from dataclasses import replace

import numpy as np
import pytest

from radiotread import evaluate, fit, simulation, track
from radiotread.papers.fingerprint_updating.kalman import Kalman, corrected, predicted
from radiotread.tracking.events import Event, Observation, Stride


def test_a_fix_is_weighed_against_the_prediction():
    state, covariance = corrected(np.array([1.0, 0]), 4 * np.eye(2), slice(2), np.array([2.0, 2]), 4 * np.eye(2))
    np.testing.assert_allclose(state, [2, 1])
    np.testing.assert_allclose(covariance, 2 * np.eye(2))


def test_headings_run_clockwise_from_north():
    state, _ = predicted(np.array([1, 2, 1.5, math.pi / 2]), np.eye(4), 2.0)
    np.testing.assert_allclose(state, [4, 2, 1.5, math.pi / 2])


def test_covariance_moves_by_the_transitions_own_derivative():
    state, none = np.array([1, 2, 1.3, 0.7]), np.zeros((4, 4))
    after, noise = predicted(state, none, 0.5)
    derivative = np.column_stack([(predicted(state + 1e-7 * unit, none, 0.5)[0] - after) / 1e-7 for unit in np.eye(4)])
    np.testing.assert_allclose(predicted(state, np.eye(4), 0.5)[1] - noise, derivative @ derivative.T, atol=1e-5)


def test_a_turn_through_north_goes_the_short_way(site):
    kalman = Kalman(site.radio_map)
    kalman.state[3] = math.radians(359)
    kalman.advance(Event(0, np.nan, Stride(complex(math.sin(math.radians(1)), math.cos(math.radians(1))))))
    assert math.degrees(kalman.state[3]) == pytest.approx(361, abs=0.2)


def test_the_second_radio_counts_only_while_the_first_is_silent(site):
    kalman = Kalman(site.radio_map)
    fixes = ((0, 0, 0.0), (1000, 1, 20.0), (20_000, 1, 20.0))
    rows = [kalman.advance(Event(ms, np.nan, Observation(layer, (np.array([0, y]), 0, 4.0)))) for ms, layer, y in fixes]
    assert [row.y_m for row in rows] == pytest.approx([0, 0, 20], abs=0.5)


def test_steps_improve_on_wknn_and_the_radius_holds(site):
    radio_map = fit(site.survey[~np.isin(site.survey.walk_id, list(site.shifted_walks))], method="wknn")
    walks = [simulation.walk(site.building, seed=seed) for seed in range(6)]
    scans, kalman = (evaluate(radio_map, walks, method=method, live=True).scores for method in ("scans", "kalman"))
    assert kalman.mean_m < 0.8 * scans.mean_m
    assert kalman.radius_coverage > 0.88


def test_a_map_of_another_method_is_searched_by_its_samples(site):
    samples, walk = site.radio_map.samples, simulation.walk(site.building, 1.0)
    survey = replace(samples.scans, xy=samples.corrected_xy, floor=samples.corrected_floor)
    first, second = (track(each, walk, method="kalman") for each in (site.radio_map, fit(survey, method="wknn")))
    np.testing.assert_allclose(first.xy[first.found][0], second.xy[second.found][0])
