from dataclasses import replace

import numpy as np
import pytest

from radiotread.evaluation import describe


def test_shifted_walks_are_named_first_with_how_far_they_moved(site):
    description = describe(site.radio_map)
    doubtful = [walk for walk in description.walks if walk.doubtful]
    assert doubtful == description.walks[:2]
    assert {walk.name for walk in doubtful} == site.shifted_walks
    assert [walk.moved_m for walk in doubtful] == pytest.approx([10, 10], abs=2.5)
    assert [floor.name for floor in description.floors] == ["0", "1"]
    assert sum(device.samples for device in description.devices) == description.samples == 480


def test_a_good_walk_is_not_blamed_for_another_devices_walk_of_the_same_name(site):
    samples = site.radio_map.samples
    bad = np.isin(samples.scans.walk_id, list(site.shifted_walks))
    names = {"walk_id": np.full(len(bad), "monday", object), "device": np.where(bad, "bad", "good").astype(object)}
    walks = describe(replace(site.radio_map, samples=replace(samples, scans=replace(samples.scans, **names)))).walks
    assert [(walk.name, walk.device, walk.doubtful) for walk in walks] == [
        ("monday", "bad", True),
        ("monday", "good", False),
    ]
