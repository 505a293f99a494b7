import numpy as np
import polars as pl
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read

LAT, LON = [49.461_001, 49.461_101], [11.111_001, 11.111_001]


def scans(columns=None, floor_height_m=None, **cells):
    return read(pl.DataFrame({**cells, "ap1": -50}), columns=columns, floor_height_m=floor_height_m)


def test_floor_names():
    names = {"B2": -2, "1B": -1, "-1": -1, "G": 0, "00": 0, "2F": 1, "F3": 2, "3.0": 3, "Level 4": 4}
    assert scans(floor=list(names)).floor.tolist() == list(names.values())


def test_floors_that_are_named_by_the_caller():
    frame = pl.DataFrame({"floor": ["LG2", "LG", "G", "lm", "2"], "ap1": -50})
    assert read(frame, floor_names={"LM": 1}).floor.tolist() == [-2, -1, 0, 1, 2]
    with pytest.raises(RadiotreadError, match="'1F' and '2F' would both be 1"):
        read(pl.DataFrame({"floor": ["G", "1F", "2F"], "ap1": -50}), floor_names={"1F": 1})


def test_floors_from_heights():
    assert scans(z=[7.4, 0, 3.7, 11.1]).floor.tolist() == [2, 0, 1, 3]
    assert scans(z=[1.2, 1.8]).floor.tolist() == [0, 0]
    assert scans(z=[1.2, 1.8, 5.6, -2.5], floor_height_m=4).floor.tolist() == [0, 0, 1, -1]


def test_degrees_become_metres():
    found = scans(lat=LAT, lon=LON)
    assert found.xy[1] - found.xy[0] == pytest.approx([0, 11.12], abs=0.01)
    assert np.allclose(found.frame.to_degrees(found.xy), [LAT, LON], rtol=0, atol=1e-12)


def test_degrees_under_x_and_y_are_read_as_told():
    assert scans({"lon": "x", "lat": "y"}, x=LON, y=LAT).frame == scans(lat=LAT, lon=LON).frame
    assert scans({"x_m": "x", "y_m": "y"}, x=LON, y=LAT).xy[:, 0].tolist() == LON


def test_labels_that_are_partly_there_are_counted(saved):
    found = read(saved("x,y,floor,ap1\n1,2,1,-50\nNaN,2,1,-50\ninf,2,1,-50\n1,,1,-50\n1,2,,-50\n,,,-50\n"))
    assert found.labelled.tolist() == [True] + [False] * 5
    assert found.skipped == {"label that is not a position": 3, "label without a floor": 1}
    assert scans(lat=[*LAT, 0], lon=[*LON, 0]).labelled.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"x": LON, "y": LAT}, "look like degrees"),
        ({"lat": [1.0, 20, 35], "lon": [3.0, 40, 9]}, "not the longitude and latitude of one site"),
        ({"lat": [120.07, 120.071], "lon": [30.29, 30.291]}, "are swapped"),
        ({"lat": [494610010], "lon": [111110010]}, "neither metres nor degrees"),
        ({"floor": ["G", "1F"]}, "'G' and '1F' would both be 0"),
        ({"floor": ["LM"]}, "which floor 'LM'"),
        ({"floor": ["B1", "LG1"]}, "'LG1' and 'B1' would both be -1"),
        ({"floor": [1.5]}, "which floor '1.5'"),
        ({"z": [1.2, 1.8, 5.6]}, "set floor_height_m"),
    ],
)
def test_refusals(cells, cause):
    with pytest.raises(RadiotreadError, match=cause):
        scans(**cells)
