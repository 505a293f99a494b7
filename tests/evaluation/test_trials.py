from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadiotreadError, compare, evaluate, fit
from radiotread.core.frames import Frame
from radiotread.evaluation import comparing


def test_unlabelled_scans_are_counted_and_empty_ones_are_no_fixes(site):
    xy = site.test.xy.copy()
    xy[:10] = np.nan
    readings = site.test.readings.where(site.test.readings.row < 55)
    evaluation = evaluate(site.radio_map, replace(site.test, xy=xy, readings=readings))
    assert evaluation.skipped == {"scans without a position": 10}
    assert (evaluation.scores.positions, evaluation.scores.no_fix, evaluation.notes) == (50, 0.1, ())
    assert evaluation.scores.mean_m < 4


def test_labels_go_into_the_frame_of_the_map(site):
    frame = Frame(48.0, 11.0)
    radio_map, test = fit(replace(site.survey, frame=frame), method="wknn"), replace(site.test, frame=frame)
    elsewhere = evaluate(radio_map, test.in_frame(Frame(48.01, 11.01)))
    assert elsewhere.error_m == pytest.approx(evaluate(radio_map, test).error_m, abs=1e-6)
    with pytest.raises(RadiotreadError, match="metres"):
        evaluate(radio_map, site.test)


def test_scoring_a_map_on_its_own_survey_is_called_out(site):
    assert "fitted on 480 of these" in evaluate(site.radio_map, site.survey).notes[0]


def test_comparison_holds_out_whole_walks_and_answers_in_input_order(site, monkeypatch):
    held_out = []

    def recording_fit(scans, *arguments, **keywords):
        held_out.extend(set(survey.walk_id) - set(scans.walk_id))
        return fit(scans, *arguments, **keywords)

    monkeypatch.setattr(comparing, "fit", recording_fit)
    survey = site.survey[np.random.default_rng(0).permutation(len(site.survey))]
    scores = compare(survey, methods=["wknn"], folds=3)["wknn"].scores
    assert sorted(held_out) == sorted(set(survey.walk_id))
    assert scores.positions == len(survey)
    assert 0.3 < scores.p50_m < 4


@pytest.mark.parametrize(
    ("rows", "keywords", "cause"),
    [(480, {"methods": ["wknn", "magic"]}, "no method 'magic'"), (480, {"folds": 1}, "2 folds"), (8, {}, "held out")],
)
def test_impossible_comparisons_are_refused(site, rows, keywords, cause):
    with pytest.raises(RadiotreadError, match=cause):
        compare(site.survey[:rows], **keywords)
