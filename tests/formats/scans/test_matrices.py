import numpy as np
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read


def test_a_matrix_with_companions(saved, heard, tmp_path):
    saved("100,-50\n-60.5,100\n", "Training_rss_1.csv")
    saved("1.5,2,3.7\n4,5,0\n", "Training_coordinates_1.csv")
    saved("2017-08-19 15:52:25\n2017-08-19 15:52:26\n", "Training_date_1.csv")
    devices = saved("LGE Nexus 5\niPhone8,1\n", "Training_device_1.csv")
    scans = read(tmp_path)
    assert heard(scans) == [{"ap0001": -50}, {"ap0000": -60.5}]
    assert (scans.xy.tolist(), scans.floor.tolist(), scans.skipped) == ([[1.5, 2], [4, 5]], [1, 0], {})
    assert scans.device.tolist() == ["LGE Nexus 5", "iPhone8,1"] and scans.time_ms[1] - scans.time_ms[0] == 1000
    devices.write_text("LGE Nexus 5\n")
    with pytest.raises(RadiotreadError, match=r"Training_device_1\.csv: it has 1 rows for 2 scans"):
        read(tmp_path)


@pytest.mark.parametrize("first", ['"-50","-60"', "\u221250,\u221260", "(50),(60)"])
def test_a_matrix_s_first_row_is_never_taken_for_a_header(saved, heard, first):
    text = f"{first}\n-70,-80\n"
    saved("1,2,0,\n3,4,0,\n", "coordinates.csv")
    scans = read(saved(text, "rss.csv"))
    assert heard(scans)[0] == {"ap0000": -50, "ap0001": -60} and scans.xy.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(RadiotreadError, match="no header"):
        read(saved(text, "survey.csv"))


@pytest.mark.parametrize("per_ms", [1, 1000, 10**6])
def test_a_time_for_each_reading_in_any_unit(per_ms, saved, tmp_path):
    times_ms = np.array([[0, 0, 0], [3_800_000, 3_800_400, 0], [3_801_100, 0, 3_801_500], [3_803_000, 0, 0]])
    saved("100,100,100\n-50,-60,100\n-50,100,-70\n-55,100,100\n", "lib_rss.csv")
    saved("".join(",".join(map(str, row)) + "\n" for row in times_ms * per_ms), "lib_tms.csv")
    saved("1,2\n" * 4, "lib_crd.csv")
    for scans in read(tmp_path), read(*tmp_path.iterdir()):
        assert np.array_equal(scans.time_ms, [np.nan, 3_800_400, 3_801_500, 3_803_000], equal_nan=True)
        assert (scans.labelled.all(), scans.skipped) == (True, {})


def test_floors_dates_and_ids_in_files_of_their_own(saved, tmp_path):
    files = {
        "rss": "-50,-60\n-55,100\n",
        "crd": "1,2,3\n4,5,5\n",
        "tms": "20200926142506\n20200926142513\n",
        "ids": "01\n02\n",
    }
    for word, text in files.items():
        saved(text, f"trn01{word}.csv")
    scans = read(tmp_path)
    assert (scans.floor.tolist(), scans.scan_id.tolist(), np.diff(scans.time_ms)[0]) == ([3, 5], ["01", "02"], 7000)
