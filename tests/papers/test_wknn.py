import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.papers.wknn import wknn as learn
from radiotread.simulation import Building, survey


def model(dbm, xy, **columns):
    readings = Readings.from_dense(np.array(dbm, float)[:, None])
    return learn(Scans.of(readings, ["a", "b"], xy=xy, **columns), Venue(), 0).model


def scan(*dbm):
    return Readings.from_dense(np.array([dbm], float))


def test_neighbours_are_weighted_by_inverse_distance():
    assert model([-61, -57], [[0, 0], [4, 0]]).estimate(scan(-60)).xy[0] == pytest.approx([1, 0], abs=1e-5)


def test_only_neighbours_on_the_winning_floor_are_averaged():
    found = model([-62, -63, -57], [[9, 9], [0, 0], [4, 0]], floor=[0, 1, 1]).estimate(scan(-60))
    assert (found.floor[0], *found.xy[0], found.floor_probability[0]) == pytest.approx((1, 2, 0, 4 / 7))


@pytest.mark.parametrize(("bluetooth", "mean"), [(False, -75), (True, -80)])
def test_samples_at_one_place_are_averaged_no_lower_than_the_unheard_value(bluetooth, mean):
    assert model([-60, -100], [[1, 1], [1, 1]], bluetooth=bluetooth).surface(0)[2].tolist() == [mean]


def test_a_scan_unlike_every_point_has_no_answer():
    assert np.isnan(model([-61, -57], [[0, 0], [4, 0]]).estimate(scan(np.nan, -60)).xy).all()


def test_it_agrees_with_scikit_learn():
    known, new = (survey(Building.random(), size, seed=size) for size in (400, 100))
    peer = KNeighborsRegressor(4, weights="distance").fit(known.readings.dense(24, -90).clip(-90), known.xy)
    ours = learn(known, Venue(), 0).model.estimate(new.readings).xy
    same = np.abs(ours - peer.predict(new.readings.dense(24, -90).clip(-90))).max(1) < 1e-3
    assert same.mean() > 0.95  # whole dBm leave a few ties for fourth place
