import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.cluster import DBSCAN

from radiotread.papers.fingerprint_updating.clustering import clusters, entropies, majority, parameters, renewed


def column(*values):
    return np.array(values, float)[:, None]


def test_the_least_entropy_sets_an_outlier_apart():
    values = column(-60, -61, -62, -80)
    found = dict(zip(*entropies(cdist(values, values)), strict=True))
    assert [found[eps] for eps in (1, 2, 18, 20)] == pytest.approx([1.3209, 1.3138, 1.3580, np.log(4)], abs=1e-4)
    assert parameters(cdist(values, values)) == (2, 3)
    assert [part.tolist() for part in renewed(values)] == [[-61], [True, True, True, False]]


def test_duplicates_do_not_make_eps_zero():
    values = column(-60, -60, -60, -70, -72, -74, -76)
    assert parameters(cdist(values, values))[0] == 10
    assert entropies(cdist(values, values))[1].min() == pytest.approx(1.9213, abs=1e-4)
    assert renewed(values)[0] == pytest.approx(values.mean())


@pytest.mark.parametrize("count", [1, 5])
def test_fingerprints_that_all_coincide_give_that_value(count):
    assert [part.tolist() for part in renewed(column(*[-60] * count))] == [[-60], [True] * count]


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_a_plain_search_and_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    points = np.round(rng.normal(rng.choice([-80, -70, -60], (40, 1)), 3, (40, 2)))
    distances = cdist(points, points)
    tried = np.unique(distances)[1:]
    np.testing.assert_allclose(entropies(distances), [tried, [entropy((distances <= eps).sum(1)) for eps in tried]])
    eps, least = parameters(distances)
    expected = DBSCAN(eps, min_samples=least, metric="precomputed").fit_predict(distances)
    np.testing.assert_equal(clusters(distances, eps, least), expected)


def test_bounds_on_eps_keep_duplicates_from_winning():
    values = column(-60, -60, -60, -70, -72, -74, -76)
    assert parameters(cdist(values, values), 4 * 2**0.5, 6 * 2**0.5) == (6, 4)
    assert values[majority(values)].mean() == -73


def test_a_majority_is_at_least_half_and_of_two_halves_the_later():
    assert majority(column(-60, -60, -80, -80)).tolist() == [False, False, True, True]
    assert not majority(column(-40, -60, -80)).any()
