from dataclasses import fields, replace
from itertools import pairwise

import numpy as np
import pytest

from radiotread import Motion, Series, simulation
from radiotread.core.gait import Gait
from radiotread.mapping.gait import learnt_gait
from radiotread.motion.strides import Pedometer, strides_of

BUILDING = simulation.Building.random()


def bouncing(seconds, rate_hz=50, quaternion=(0, 0, 0, 1), bounce=2.0):
    """Two steps a second, with the phone lying face up."""
    time_ms = np.arange(0, 1000 * seconds, 1000 / rate_hz)
    up = 9.81 + bounce * np.sin(2 * np.pi * time_ms / 500)
    acceleration = Series(time_ms, np.column_stack([0 * up, 0 * up, up]))
    return Motion(acceleration, orientation=Series(time_ms, np.tile(quaternion, (len(up), 1))))


def within(motion, keep):
    series = {field.name: getattr(motion, field.name) for field in fields(motion)}
    return Motion(**{name: one and one[keep(one.time_ms)] for name, one in series.items()})


@pytest.mark.parametrize("rate_hz", [10, 25, 50, 200])
def test_steps_are_counted_at_any_rate(rate_hz):
    assert (strides_of(bouncing(20, rate_hz)).size > 0).sum() == pytest.approx(40, abs=1)


def test_android_s_quarter_turn_points_east():
    assert strides_of(bouncing(5, quaternion=(0, 0, -0.70711, 0.70711))).heading == pytest.approx(np.pi / 2, abs=1e-3)


def test_standing_still_is_sensed_and_moves_nothing():
    assert strides_of(bouncing(10, bounce=0.1)).size.tolist() == [0] * 10


def test_a_gap_yields_nothing_and_costs_nothing():
    motion = bouncing(10).acceleration
    late = Series(np.where(motion.time_ms < 5000, 0, 1e12) + motion.time_ms, motion.values)
    time_ms = strides_of(Motion(late)).time_ms
    assert ((time_ms < 5600) | (time_ms >= 1e12)).all()
    assert len(time_ms) == pytest.approx(20, abs=2)


def test_speed_and_heading_are_walked_out():
    strides = strides_of(
        Motion(velocity=Series(np.array([0.0, 4000, 6000]), np.array([[1.5, 0], [1, np.pi / 2], [0, 0]])))
    )
    assert Gait().moves(strides.size, strides.heading, strides.metric).sum() == pytest.approx(2 + 6j)


def test_raw_sensors_stand_in_for_the_phone_s_orientation():
    motion = simulation.walk(BUILDING, phone=simulation.Phone(heading_error_deg=0, heading_drift_deg=0)).motion
    apart = strides_of(replace(motion, orientation=None)).heading - strides_of(motion).heading
    assert np.median(np.abs(np.degrees(np.angle(np.exp(1j * apart))))) < 10


def test_pieces_give_the_strides_of_the_whole():
    motion = replace(simulation.walk(BUILDING, 20).motion, orientation=None)
    cuts = motion.acceleration.time_ms[0] + np.r_[0, np.sort(np.random.default_rng(0).uniform(0, 20_000, 60)), 1e5]
    pedometer = Pedometer()
    pieces = [pedometer.feed(within(motion, lambda t, a=a, b=b: (t >= a) & (t < b))) for a, b in pairwise(cuts)]
    for column in "time_ms", "size", "heading":
        np.testing.assert_allclose(
            np.concatenate([getattr(p, column) for p in pieces]), getattr(strides_of(motion), column)
        )


def test_step_length_and_north_are_learnt():
    walks = [simulation.walk(BUILDING, step_m=0.55, north_offset_deg=70, seed=seed) for seed in range(7)]
    gait, strides = learnt_gait(walks[1:], [strides_of(walk.motion) for walk in walks[1:]]), strides_of(walks[0].motion)
    assert np.degrees(gait.north) == pytest.approx(-70, abs=6)
    assert np.abs(gait.moves(strides.size, strides.heading, strides.metric))[strides.size > 0].mean() == pytest.approx(
        0.55, rel=0.08
    )
