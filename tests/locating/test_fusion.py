import numpy as np
import pytest

from radiotread.locating.fusion import Answer, fused
from radiotread.locating.verdicts import Verdict


def radio(x_m, floor=0, radius_m=4.0, probability=1.0, verdict=Verdict.FOUND):
    return Answer(*(np.array([value]) for value in (verdict, [x_m, 0.0], floor, radius_m, probability)))


@pytest.mark.parametrize(
    ("radios", "expected"),
    [
        ([radio(0), radio(5, radius_m=8)], (1, 0, 4, 1)),
        ([radio(0), radio(0, floor=1, radius_m=5)], (0, 0, 4, 0.5)),
        ([radio(0), radio(0, floor=1), radio(2, floor=1)], (1, 1, 4, 49 / 50)),
        ([radio(0), radio(0, floor=1, probability=0.3)], (0, 0, 4, 49 / 50)),
        ([radio(0), radio(20)], (10, 0, 14, 1)),
        ([radio(50, 3, 1, verdict=Verdict.UNKNOWN), radio(2, probability=0.6)], (2, 0, 4, 0.6)),
    ],
    ids=["agree", "two floors", "outvoted", "one unsure", "far apart", "one silent"],
)
def test_worked_examples_in_any_order(radios, expected):
    for order in (radios, radios[::-1]):
        verdict, xy, floor, radius_m, probability = fused(order)
        assert verdict == Verdict.FOUND
        assert (xy[0, 0], floor[0], radius_m[0], probability[0]) == pytest.approx(expected, abs=1e-6)
