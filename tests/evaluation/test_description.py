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
