import json

import numpy as np
import pytest

from radiotread import simulation
from radiotread.server import intake
from radiotread.server.encoding import STEPS, decoded, encoded

AGED = {"rss_dbm": -70.0, "age_ms": 4.5}


@pytest.mark.parametrize(
    "scan",
    [
        {},
        {"wifi": {}},
        {"wifi": {"zoë\n": -58.25, "0a:00:00:00:00:01": AGED}, "bluetooth": {"0a:00:00:00:00:02": -60.0}},
        {"wifi": {"0a:0a:0a:0a:0a:0a": AGED, "ff:00:00:00:00:01": -1.0}, "bluetooth": {"0a:00:00:00:00:02": -60.0}},
    ],
)
def test_a_scan_comes_back_exactly(scan):
    assert json.dumps(decoded(encoded(scan))) == json.dumps(scan)


def test_the_plain_json_of_the_first_release_is_read():
    motion = {"device": "d", "motion": {"pressure": [[5.5, 1013.12345]]}}
    assert decoded(json.dumps(motion).encode()) == motion


def test_motion_comes_back_to_half_a_step_whatever_its_size():
    rng = np.random.default_rng(0)
    for scale in (1e-3, 1, 1e5, 1e9):
        sizes = {name: (rng.integers(1, 60), rng.integers(2, 6)) for name in STEPS}
        motion = {name: rng.uniform(-scale, scale, size) for name, size in sizes.items()}
        for rows in motion.values():
            rows[:, 0] = 4.2e12 - rng.integers(1e6, size=len(rows))
        back = decoded(encoded({"motion": motion}))
        for name, rows in motion.items():
            assert np.array(back["motion"][name]) == pytest.approx(rows, rel=1e-15, abs=0.5001 / STEPS[name])


def test_a_second_of_walking_takes_under_a_byte_and_a_half_for_each_value(site):
    walk = simulation.walk(site.building, 20)
    second = intake.sensed(intake.between(walk.motion, *(walk.scans.time_ms[0] + np.array([9000, 10_000]))))
    motion = {name: np.column_stack([rows.time_ms, rows.values]) for name, rows in second.items()}
    assert len(encoded({"motion": motion})) < 1.5 * sum(rows.values.size for rows in second.values())
