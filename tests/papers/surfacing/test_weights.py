from fractions import Fraction

import numpy as np
import pytest

from radiotread.papers.surfacing.weights import (
    cluster_coefficients,
    clusters,
    emitter_weights,
    entropies,
    sample_weights,
    selected,
)


def test_cross_domain_weights():
    labels = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 1])
    assert cluster_coefficients(*labels) == pytest.approx([2 / 3, 2 / 3, 1 / 12, 3 / 4, 3 / 4, 3 / 4])
    assert sample_weights(*labels) == pytest.approx([1, 1, 1 / 9, 1, 1, 1])


def test_there_are_never_more_clusters_than_distinct_vectors():
    vectors = np.array([[0.0], [9], [0], [1]])
    assert clusters(vectors, 100, 0).tolist() == [0, 1, 0, 2]
    assert (clusters(vectors, 2, 0) == clusters(vectors, 2, 0)[0]).tolist() == [True, False, True, True]


def test_selection_removes_the_fewest_that_meet_the_goal():
    assert selected(np.array([0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 1, 1])).tolist() == [False] * 3 + [True] * 7


def test_selection_counts_exactly_and_breaks_ties_by_order():
    kept = selected(np.array([0.1] * 67 + [0.5] * 33), Fraction("0.55"))
    assert kept.tolist() == [False] * 40 + [True] * 60


def test_selection_keeps_all_when_there_is_no_goal_or_no_good_sample():
    assert selected(np.array([0.1, 0.1, 1]), Fraction(0)).all()
    assert selected(np.array([0.1, 0.2])).all()


def test_entropy_weights():
    eta = entropies(np.array([[-70, -70], [-60, -50], [-50, -50], [np.nan, np.nan]]))
    assert eta == pytest.approx([0.5794, 0.6309], abs=1e-4)
    assert np.ravel(emitter_weights(eta)) == pytest.approx([0.4787, 0.5213, 0.5326, 0.4674], abs=1e-4)


@pytest.mark.parametrize(
    ("dbm", "eta"),
    [([-61, -60, -59], 0.5794), ([-60] * 99 + [-59], 0), ([-60] * 99 + [-61], 0.9978), ([-60, -60], 1), ([-60], 1)],
)
def test_entropy_is_no_measure_of_spread(dbm, eta):
    assert entropies(np.array(dbm, float)[:, None]) == pytest.approx([eta], abs=1e-4)


@pytest.mark.parametrize("eta", [0.0, 1.0])
def test_weights_that_sum_to_nothing_become_uniform(eta):
    assert np.ravel(emitter_weights(np.full(2, eta))).tolist() == [0.5] * 4


def test_an_outlier_alone_in_its_signal_cluster_has_full_weight_only_as_printed():
    physical, signal = np.zeros(4, int), np.array([0, 0, 0, 1])
    assert sample_weights(physical, signal).tolist() == [1, 1, 1, 1]
    assert sample_weights(physical, signal, printed=False).tolist() == [1, 1, 1, 0.25]
