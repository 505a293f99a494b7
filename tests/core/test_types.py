import numpy as np
import pytest

from radiotread import RadiotreadError, Scans
from radiotread.core.arrays import group_quantile
from radiotread.core.emitters import normalised
from radiotread.core.files import replacing
from radiotread.core.frames import Frame
from radiotread.core.readings import Readings


@pytest.mark.parametrize("spelling", ["AA-BB-CC-00-11-22", "aabbcc001122", " aabb.cc00.1122 ", "AA:BB:CC:00:11:22"])
def test_an_address_has_one_spelling(spelling):
    assert normalised(spelling) == "aa:bb:cc:00:11:22"


def test_a_degree_has_its_wgs84_length():
    east, north = Frame(45.0, 10.0).to_metres(np.array(46.0), np.array(11.0))
    assert (east, north) == pytest.approx((78_847, 111_132), abs=1)


def test_a_frame_spans_the_date_line():
    frame = Frame(-17.0, 179.9999)
    xy = frame.to_metres(np.array([-17.0]), np.array([-179.9999]))
    assert xy[0, 0] == pytest.approx(21.3, abs=0.1)
    assert frame.to_degrees(xy)[1] == pytest.approx(-179.9999, abs=1e-9)


def test_sparse_operations_agree_with_dense_ones():
    rng = np.random.default_rng(0)
    dense = np.where(rng.random((30, 6)) < 0.3, rng.integers(-90, -30, (30, 6)), np.nan)
    readings, rows = Readings.from_dense(dense), rng.integers(30, size=40)
    np.testing.assert_array_equal(readings[rows].dense(6), dense[rows])
    np.testing.assert_array_equal(readings.reduce(np.add, readings.rss_dbm), np.nansum(dense, 1))
    np.testing.assert_array_equal(readings.renumbered(np.array([1, -1, -1, 0, -1, -1])).dense(2), dense[:, [3, 0]])


def test_group_medians():
    np.testing.assert_array_equal(
        group_quantile(np.array([2, 0, 2, 0, 2]), np.array([9.0, 1, 5, 2, 7]), 3), [1.5, np.nan, 7]
    )


def test_metres_and_degrees_do_not_mix():
    readings = Readings.from_dense(np.array([[-50.0]]))
    parts = [Scans.of(readings, ["a"], xy=(0, 0), frame=frame) for frame in (None, Frame(50, 10))]
    with pytest.raises(RadiotreadError, match="metres and others in latitude"):
        Scans.join(parts)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "map"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
