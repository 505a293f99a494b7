"""The names in `radiotread` itself."""

import pickle

import numpy as np
import pytest

import radiotread
from radiotread import RadiotreadError, simulation


def test_dir_lists_every_public_name_and_nothing_else():
    assert {"fit", "locate", "track", "update", "evaluate", "simulation"} <= set(dir(radiotread))
    assert all(getattr(radiotread, name) for name in dir(radiotread)) and "import_module" not in dir(radiotread)


def test_a_verb_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(radiotread.locate)) is radiotread.locate


def calls(site):
    walk = radiotread.Walk("walk", simulation.walked_survey(site.building, 1))
    yield "fit", {"scans": site.survey[:60], "venue": None, "method": "wknn", "only": None, "ignore": (), "seed": 0}
    yield "locate", {"radio_map": site.radio_map, "scans": site.test}
    yield "track", {"radio_map": site.radio_map, "walks": walk, "method": "kalman"}
    yield "update", {"radio_map": site.radio_map, "data": walk, "method": "dbscan", "executor": None}
    yield "evaluate", {"radio_map": site.radio_map, "data": site.test, "method": "default", "executor": None}
    yield "compare", {"scans": site.survey, "venue": None, "methods": ["wknn"], "folds": 2, "seed": 0}
    yield "score", {"predictions": site.test.xy, "scans": site.test, "venue": None}


@pytest.mark.parametrize(
    "wrong", ["office.radiomap", 2.5, [3], np.zeros((2, 5)), object()], ids=lambda v: type(v).__name__
)
def test_any_wrong_argument_of_any_verb_is_refused_in_one_line(site, wrong):
    for verb, arguments in calls(site):
        for name in arguments:
            with pytest.raises(RadiotreadError, match=r"^[^\n]+$"):
                getattr(radiotread, verb)(**arguments | {name: wrong})


def test_the_refusal_names_the_argument_and_what_it_should_be(site):
    with pytest.raises(RadiotreadError, match=r"radio_map in locate must be a RadioMap, .* not a Scans"):
        radiotread.locate(site.test, site.radio_map)
    with pytest.raises(RadiotreadError, match=r"venue in fit must be a Venue, .* not 'wknn'"):
        radiotread.fit(site.survey, "wknn")
