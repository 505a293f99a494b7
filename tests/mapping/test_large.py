"""What only large surveys meet, on a small one with the thresholds lowered."""

import numpy as np
import pytest

from radiotread import Scans, evaluate, fit, locate, simulation
from radiotread.mapping import neighbours
from radiotread.mapping.training import sites, whitening
from radiotread.mapping.validation import positions
from radiotread.measurement import model


def test_a_survey_tuned_on_a_district_and_whitened_in_regions_is_as_good(office, monkeypatch):
    monkeypatch.setattr(positions, "_MOST_SAMPLES", len(office.survey) // 2)
    monkeypatch.setattr(whitening, "_REGION_TILES", 3)
    radio_map = fit(office.survey)
    assert office.error_m(radio_map) < 1.15 * office.error_m(office.radio_map)
    assert 0.88 < evaluate(radio_map, office.test).scores.radius_coverage < 0.995


def test_the_size_of_the_pieces_changes_no_fix(office, monkeypatch):
    whole = locate(office.radio_map, office.test)
    for module, name in (neighbours, "_TASK"), (sites, "_AT_ONCE"), (model, "_BATCH"):
        monkeypatch.setattr(module, name, 97)
    assert locate(fit(office.survey, office.building.venue), office.test).xy == pytest.approx(whole.xy, abs=0.01)


def test_neighbours_are_the_nearest_scans_of_other_parties(office):
    survey = Scans.join([office.survey, simulation.survey(office.building, 50)])
    party = np.arange(len(survey)) // 30
    (found,) = neighbours.nearest_neighbours(survey.readings, len(survey.emitters), [party])

    patterns = np.nan_to_num(survey.readings.dense(len(survey.emitters)) + 105) ** 1.5
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
    cosine = patterns @ patterns.T * (party[:, None] != party)
    assert found.cosine == pytest.approx(np.take_along_axis(cosine, found.rows, 1) * (found.cosine > 0), abs=1e-4)
    assert np.isclose(found.cosine[:, 0], cosine.max(1), atol=1e-4).mean() > 0.98
    assert all(
        len(set(party[rows[good > 0]])) == (good > 0).sum() for rows, good in zip(found.rows, found.cosine, strict=True)
    )
