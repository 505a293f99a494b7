from dataclasses import replace

import numpy as np
import pytest

from radiotread import fit, locate, simulation
from radiotread.core.arrays import lengths
from radiotread.papers.fingerprint_updating.smoothing import smoothed, tracked


def test_one_step_and_one_fix():
    track, accepted, cost = smoothed(np.array([0, 3 + 2j]), np.array([3.0, 4]), np.array([0, 1 + 0j]), np.ones(2))
    assert track == pytest.approx([0.75 + 0.75j, 2 + 1j])
    assert accepted.all() and cost == pytest.approx(1 / 2 + np.log(8))


def test_it_is_the_least_squares_path():
    rng = np.random.default_rng(0)
    moves, variance, drift = rng.normal(0, 1, 20) + 0j, rng.uniform(4, 9, 20), rng.uniform(0.1, 1, 20)
    fixes, steps = moves.cumsum() + rng.normal(0, 1, 20), np.diff(np.eye(20), axis=0)
    normal = np.diag(1 / variance) + steps.T / drift[1:] @ steps
    expected = np.linalg.solve(normal, fixes / variance + steps.T @ (moves / drift)[1:])
    assert smoothed(fixes, variance, moves, drift)[0] == pytest.approx(expected)


def test_a_wild_fix_is_rejected_and_a_lasting_jump_restarts_the_filter():
    fixes = np.array([0, 0, 50, 0, 0, *[90] * 8], complex)
    track, accepted, _ = smoothed(fixes, np.ones(13), np.zeros(13), np.full(13, 0.1))
    assert accepted.tolist() == [True, True, False, True, True, *[False] * 5, True, True, True]
    assert track[accepted].tolist() == [0] * 4 + [90] * 3


@pytest.mark.parametrize("north", [0, np.pi])
def test_a_track_is_better_than_its_fixes_even_if_north_is_wrong(north):
    building = simulation.Building.random(simulation.Layout.hall(36, 12), emitters_per_floor=8, radio=simulation.BLE)
    radio_map = fit(simulation.survey(building, 400), method="wknn")
    walk = simulation.walk(building, 200, scan_interval_s=1.0)
    track = tracked(replace(radio_map, gait=replace(radio_map.gait, north=north)), walk)
    errors_m = [np.nanmean(lengths(xy - walk.scans.xy)) for xy in (track.xy, locate(radio_map, walk.scans).xy)]
    assert errors_m[0] < (0.85 if north else 0.6) * errors_m[1]
