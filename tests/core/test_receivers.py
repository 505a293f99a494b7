import numpy as np
import pytest

from radiotread.core.receivers import Gatherer, gathered, tag_id, without_key


def scans(*messages):
    """Each scan's levels by its time, from one tag's (seconds, receiver, dBm)."""
    time_s, receiver, rss_dbm = np.array(messages, float).T
    found = gathered(1000 * time_s, np.zeros(len(messages), int), receiver.astype(int), rss_dbm)
    own = (found.readings[row : row + 1] for row in range(len(found.time_ms)))
    levels = (dict(zip(one.emitter.tolist(), one.rss_dbm.tolist(), strict=True)) for one in own)
    return dict(zip((found.time_ms / 1000).tolist(), levels, strict=True))


def test_a_second_of_packets_is_averaged_and_a_missed_one_is_held():
    found = scans((0.1, 0, -50), (0.2, 1, -70), (1.1, 0, -52), (2.1, 0, -60), (2.5, 0, -62), (3.3, 1, -75))
    assert found == {2: {0: -51, 1: -70}, 3: {0: -61, 1: -70}, 4: {0: -61, 1: -75}}


@pytest.mark.parametrize("interval_s", [5, 10, 40])
def test_receivers_that_report_out_of_step_are_all_in_every_scan(interval_s):
    found = scans(*[(interval_s * (turn + node / 4), node, -60 - node) for turn in range(6) for node in range(4)])
    settled = [levels for time_s, levels in found.items() if time_s > interval_s]
    assert len(settled) >= 20
    assert all(levels == {0: -60, 1: -61, 2: -62, 3: -63} for levels in settled)


def test_a_tag_that_appears_or_comes_back_waits_for_a_round_of_reports():
    found = scans(*[(start + node, node, level) for start, level in ((0, -60), (600, -80)) for node in range(4)])
    assert found == {6: dict.fromkeys(range(4), -60), 606: dict.fromkeys(range(4), -80)}


def test_a_receiver_that_stops_hearing_the_tag_is_dropped_after_a_while():
    found = scans(*[(time_s, 0, -60) for time_s in range(0, 60, 5)], (0, 1, -90), (5, 1, -90), (10, 1, -90))
    assert [time_s for time_s, levels in found.items() if 1 in levels] == [6, 11, 16, 21]


def test_a_receiver_that_goes_offline_is_dropped_at_once():
    gatherer = Gatherer()
    gatherer.add(0, "hall", -50)
    gatherer.add(0, "kitchen", -70)
    assert gatherer.take() == (6000, {"hall": -50, "kitchen": -70})
    gatherer.drop("hall")
    gatherer.add(6500, "kitchen", -71)
    assert gatherer.take() == (7000, {"kitchen": -71})


def test_tags_are_kept_apart_whatever_the_order_of_the_log():
    rng = np.random.default_rng(0)
    time_ms, tag, receiver = rng.uniform(0, 30_000, 500), rng.integers(3, size=500), rng.integers(4, size=500)
    found = gathered(time_ms, tag, receiver, -50.0 - 10 * tag)
    assert (found.readings.rss_dbm == -50 - 10 * found.tag[found.readings.row]).all()
    assert (found.tag[found.scan] == tag).all()
    assert (found.time_ms[found.scan] > time_ms).all()
    assert len(gathered(*np.zeros((4, 0), int)).readings) == 0


def test_a_tag_has_one_id_and_never_its_identity_key():
    key = "00112233445566778899aabbccddeeff"
    assert tag_id("aabbcc000001") == tag_id("AA:BB:CC:00:00:01")
    assert tag_id(f"irk:{key}") == tag_id(f"IRK:{key.upper()}") == tag_id(without_key(f"irk:{key}"))
    assert tag_id(f"irk:{key}") != tag_id(f"irk:{key[::-1]}")
    assert key[:8] not in tag_id(f"irk:{key}")
    assert without_key("kirk_phone") == "kirk_phone"
