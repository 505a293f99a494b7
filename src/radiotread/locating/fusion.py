"""One fix from those of any number of radios."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints, lengths
from radiotread.locating.verdicts import FOUND

SUREST = 0.98  # any radio can be wrong, however sure, as when its emitters have been moved


class Answer(NamedTuple):
    """Positions without names. Only the rows whose verdict is FOUND mean anything."""

    verdict: Ints
    xy: Floats
    floor: Ints
    radius_m: Floats
    floor_probability: Floats


def fused(answers: Sequence[Answer]) -> Answer:
    """The odds of a floor are the product of those of the radios that name it, and the position is their mean by
    inverse variance. The radius is the tightest of theirs, unless some radio contradicts it: then it holds both."""
    if len(answers) == 1:
        return answers[0]
    verdict, xy, floor, radius_m, probability = map(np.array, zip(*answers, strict=True))  # (radios, scans, ...)
    found, scans = verdict == FOUND, np.arange(verdict.shape[1])
    together = (floor[:, None] == floor) & found[:, None] & found
    sure = probability.clip(0.5, SUREST)
    odds = np.where(together, sure / (1 - sure), 1).prod(1) * found
    best = np.lexsort((-radius_m, odds), axis=0)[-1]
    agrees = together[best, :, scans].T
    share = odds[best, scans] / np.maximum((odds / np.maximum(together.sum(1), 1)).sum(0), 1)

    precision = agrees / radius_m**2 + 1e-30
    mean = (precision[..., None] * xy).sum(0) / precision.sum(0)[:, None]
    tightest = precision.argmax(0), scans
    contradicts = found & (lengths(xy - xy[tightest]) > radius_m + radius_m[tightest])
    holds_all_m = np.where(contradicts, lengths(xy - mean) + radius_m, 0).max(0)
    floor_probability = np.minimum(share, (probability * agrees).max(0))
    return Answer(
        verdict.max(0), mean, floor[best, scans], np.maximum(radius_m[tightest], holds_all_m), floor_probability
    )
