import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from radiotread import RadioMapRegressor, fit, locate, simulation

BUILDING = simulation.Building.random(simulation.Layout(24.0, 14.0, 3), floors=2, emitters_per_floor=8)
SURVEY, TEST = simulation.survey(BUILDING, 300), simulation.survey(BUILDING, 40, seed=1)
X, ASKED = (scans.readings.dense(len(scans.emitters)) for scans in (SURVEY, TEST))
Y = np.column_stack([SURVEY.xy, SURVEY.floor])
INAPPLICABLE = {"check_regressor_multioutput": "five targets are no position"} | dict.fromkeys(
    ["check_estimators_dtypes", "check_pipeline_consistency", "check_estimators_pickle"], "a map needs three places"
)


def test_it_follows_scikit_learn_s_conventions():
    results = check_estimator(RadioMapRegressor(), expected_failed_checks=INAPPLICABLE, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 40


@pytest.mark.parametrize(("unheard", "given"), [(np.nan, None), (100, None), (0, None), (-110, -110)])
def test_it_predicts_what_locate_gives_however_silence_is_written(unheard, given):
    fitted = RadioMapRegressor("wknn", not_heard=given).fit(np.nan_to_num(X, nan=unheard), Y)
    found = pickle.loads(pickle.dumps(fitted)).predict(np.nan_to_num(ASKED, nan=unheard))
    expected = locate(fit(SURVEY, method="wknn"), TEST)
    np.testing.assert_allclose(found, np.column_stack([expected.xy, expected.floor]), atol=1e-3)


def test_a_grid_search_sets_a_method_s_parameters_behind_a_scaler():
    pipeline = make_pipeline(FunctionTransformer(lambda rss: np.nan_to_num(rss / 100 + 1)), RadioMapRegressor("wknn"))
    search = GridSearchCV(pipeline, {"radiomapregressor__parameters": [{"k": 100}, {"k": 4}]}, cv=KFold(2)).fit(X, Y)
    assert search.best_params_ == {"radiomapregressor__parameters": {"k": 4}}
    assert np.hypot(*(search.predict(ASKED)[:, :2] - TEST.xy).T).mean() < 3


def test_a_frame_s_columns_name_the_emitters_and_no_fix_is_the_centre():
    fitted = RadioMapRegressor().fit(pd.DataFrame(X, columns=SURVEY.emitters), SURVEY.xy)
    assert locate(fitted.radio_map_, TEST).found.all()
    silent = pd.DataFrame(np.full((1, X.shape[1]), np.nan), columns=SURVEY.emitters)
    assert fitted.predict(silent)[0] == pytest.approx(SURVEY.xy.mean(0))
    assert fitted.locate(silent)[0].reason == "the scan has no usable reading"


def test_an_unknown_placeholder_is_refused():
    with pytest.raises(ValueError, match="holds 255: if that means not heard, give it as not_heard"):
        RadioMapRegressor().fit(np.nan_to_num(X, nan=255), Y)
