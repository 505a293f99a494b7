"""Each of the fit's estimators against a plain reference, or a planted truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.linear_model import LogisticRegression

from radiotread import simulation
from radiotread.core.model import Estimates
from radiotread.mapping.training import gaussian_process as gp
from radiotread.mapping.training.offsets import without_offsets
from radiotread.mapping.validation.calibrating import NOVELTY_RIDGE, calibrated, novelty
from radiotread.mapping.validation.tuning import Trial, tuned
from radiotread.measurement.likelihood import Weights


def test_the_gaussian_process_is_scikit_learn_s():
    rng = np.random.default_rng(0)
    sites, cells, values, weight = (
        rng.uniform(0, 9, (60, 3)),
        rng.uniform(0, 9, (20, 3)),
        rng.normal(size=60),
        rng.integers(1, 30, 60),
    )
    kernel = Matern(gp.ROUGH_RANGE, nu=0.5) + gp.TREND_VARIANCE * RBF(gp.TREND_RANGE)
    noise = gp.NOISE * (gp.LASTING_NOISE + (1 - gp.LASTING_NOISE) / weight)
    expected = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(sites, values).predict(cells)
    assert values @ gp.smoother(sites, weight, cells) == pytest.approx(expected, abs=1e-3)


def test_novelty_is_scikit_learn_s_logistic_regression_at_the_given_prior():
    rng = np.random.default_rng(0)
    on, off = rng.normal([5, -3], [2, 1], (400, 2)), rng.normal([3, -4], [2, 1], (100, 2))
    fits = np.vstack([on, off])
    scaled = (fits - fits.mean(0)) / (fits.std(0) + 0.01)
    plain = LogisticRegression(C=1 / (2 * NOVELTY_RIDGE * 500), class_weight="balanced").fit(
        scaled, np.arange(500) >= 400
    )
    found = novelty(on, off, 0.2)
    assert fits @ found[:-1] + found[-1] == pytest.approx(plain.decision_function(scaled) + logit(0.2), abs=0.01)


def test_tuning_finds_the_weights_that_drew_the_answers():
    rng, planted = np.random.default_rng(0), Weights(2.0, 1.0, 0.5, 1.0, 1.5, 1.0, 1.0)
    trial = Trial(None, np.arange(2000), np.zeros((2000, 1)), rng.normal(size=(7, 2000, 96)).astype(np.float32))
    drawn = (np.log(trial.posterior(np.array(planted))) + rng.gumbel(size=(2000, 96))).argmax(1)
    named = np.arange(96) == drawn[:, None]

    def log_loss(probability):
        chance = probability[named][:, None]
        return -np.log(chance).sum(), named / -chance

    assert tuned([(trial, log_loss)], Weights(*[1.0] * 7), 2000) == pytest.approx(planted, abs=0.1)


def test_the_radius_holds_95_percent_of_new_errors_and_widens_off_the_map():
    rng = np.random.default_rng(0)
    spread_m = rng.uniform(1, 5, 4000)
    found = replace(Estimates.blank(4000), xy=spread_m[:, None] * rng.standard_t(4, (4000, 2)), spread_m=spread_m)
    calibration = calibrated(found[np.arange(2000)], np.zeros((2000, 2)), np.zeros(2000, int), off_map_m=30)
    assert np.mean(np.hypot(*found.xy.T)[2000:] <= calibration.radius_m(found)[2000:]) == pytest.approx(0.95, abs=0.015)
    foreign = replace(found, off_map=np.ones(4000))
    assert calibration.radius_m(foreign) == pytest.approx(np.hypot(calibration.radius_m(found), 30 * np.log(20)))
    assert not calibration.floor_probability(foreign).any()


def test_planted_offsets_are_found(office):
    survey = simulation.walked_survey(office.building, 40, devices={"low": -6, "plain": 0, "high": 6})
    removed_db = survey.readings.rss_dbm - without_offsets(survey, np.ones(len(survey))).rss_dbm
    found = dict(zip(survey.device[survey.readings.row], removed_db, strict=True))
    assert found == pytest.approx({"low": -6, "plain": 0, "high": 6}, abs=1)
