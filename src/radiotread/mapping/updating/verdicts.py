"""Whether each emitter has changed: a two-groups model with an empirical null (Efron, 2004)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from radiotread.core.arrays import Bools, Floats, Ints, firsts
from radiotread.mapping.updating.residuals import Residuals, hearers

FALSE_DISCOVERIES = 0.05  # of the changes that are reported
DEVIATIONS = 3.5  # past the usual misfit or excess, for a contributor to dispute an emitter
LEAST_DEVIATION = 0.4  # of the misfit, which a few emitters cannot measure
SURELY_APART = 1.5  # a misfit at which heard and expected have under a fifth in common
SCATTER = 1.6  # times the usual, at least, for an emitter that is not surely apart
POWER_DB = 5.0  # smaller changes of level come and go with doors and crowds
ALIKE_VOTES = 4.0  # votes err together, so this many count as one
VOTES_A_PLACE = 2  # more votes against one old visit may only show that visit's errors
NOTICED = 0.9  # the chance that a change is disputed, where there are votes
_ROUNDS = 30


class _Null(NamedTuple):
    """What an unchanged emitter stays within, where it is heard. Scans miss emitters at random, which says little."""

    close: float
    misfit: float
    scatter_db: float
    excess_db: float

    @classmethod
    def of(cls, residuals: Residuals, usual: Bools) -> Self:
        """From the low quantiles of some opinions, read as a Gaussian's, since many of those may have changed too."""
        misfit, scatter_db, excess_db = (
            np.quantile(values[usual], [0.1, 0.3])
            for values in (
                residuals.misfit(residuals.opinion, if_heard=True),
                residuals.scatter_db(residuals.opinion),
                np.abs(residuals.excess_db(residuals.opinion)),
            )
        )
        deviation = max((misfit[1] - misfit[0]) / (ndtri(0.3) - ndtri(0.1)), LEAST_DEVIATION)
        most = min(misfit[1] + (DEVIATIONS - ndtri(0.3)) * deviation, SURELY_APART)
        most_db = max(POWER_DB, DEVIATIONS * excess_db[1] / ndtri(0.65))
        return cls((misfit[1] + most) / 2, most, SCATTER * scatter_db[1], most_db)

    def disputes(self, residuals: Residuals, group: Ints) -> tuple[Bools, Ints]:
        """Whether each group's readings are unlike those expected, and 1 or -1 if they are louder or softer."""
        misfit, excess_db = residuals.misfit(group, if_heard=True), residuals.excess_db(group)
        # A faint emitter is mostly noise, so its misfit is large even if it is where it was.
        unlike = (misfit > self.misfit) & (residuals.scatter_db(group) > self.scatter_db)
        unlike |= residuals.misfit(group) > SURELY_APART
        return unlike, np.sign(excess_db) * (np.abs(excess_db) > self.excess_db)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Of each emitter. It is disputed if most contributors who can tell dispute it. With n votes, of which a share ε
    goes astray on undisputed emitters, and a share π of changed emitters that is fitted by expectation maximisation,

        P(disputed | unchanged) = ε^(n / ALIKE_VOTES) / 2,    confidence = P(changed | disputed or not)
    """

    disputed: Bools
    suspect: Bools  # disputed, or not judged while most of the others have changed
    confidence: Floats
    fitful: Bools  # as expected whenever it is heard: at most it was switched off for a while
    power_db: Floats  # where a change of level explains what was heard
    dissent: Floats  # of each contributor: the share of its emitters that it disputes against the others

    @classmethod
    def of(cls, residuals: Residuals, trusted: Bools) -> Self:
        """The null is measured on the `trusted` emitters."""
        size, opinion, (contributor, emitter, votes) = len(trusted), residuals.opinion, residuals.opinions
        if not len(emitter):
            nothing = np.zeros(size, bool)
            return cls(nothing, nothing, np.zeros(size), nothing, np.zeros(size), np.zeros(0))
        usual = trusted[emitter] & (votes >= np.median(votes)) & (residuals.scatter_db(opinion) > 0)
        null, say = _Null.of(residuals, usual if usual.any() else ~usual), np.minimum(votes, 1)

        def mean(values: Floats) -> Floats:
            """Over contributors, of whom none has more say than one."""
            return np.bincount(emitter, say * values, size) / (np.bincount(emitter, say, size) + 1e-6)

        unlike, louder = null.disputes(residuals, opinion)
        disputed = (mean(unlike) > 0.5) | (mean(louder > 0) > 0.5) | (mean(louder < 0) > 0.5)
        excess_db = residuals.excess_db(opinion)
        explained = mean(residuals.misfit(opinion, excess_db[opinion], if_heard=True) < null.close) > 0.5
        explained &= mean(residuals.misfit(opinion, excess_db[opinion]) < 0) > 0.5
        power_db = mean(excess_db) * (explained & (np.abs(mean(excess_db)) > POWER_DB))
        misfit = residuals.misfit(opinion, if_heard=True)
        alike = (misfit < null.close) | ((misfit < 0) & (residuals.scatter_db(opinion) < null.scatter_db))
        fitful = (mean(alike) > 0.5) & (power_db == 0)

        astray = np.logical_or(*null.disputes(residuals, residuals.vote))
        astray = astray[~disputed[residuals.emitter[firsts(residuals.vote)]]]
        places = hearers(residuals.emitter, residuals.place, size)
        count = np.minimum(np.bincount(emitter, votes, size), VOTES_A_PLACE * places)
        chance = ((astray.sum() + 1) / (len(astray) + 4)) ** (count / ALIKE_VOTES) / 2
        confidence = _posterior(disputed, chance, count > 0)
        outvoted = np.logical_or(unlike, louder) & ~disputed[emitter] & (votes >= 1)
        dissent = np.bincount(contributor, outvoted) / np.maximum(np.bincount(contributor, votes >= 1), 1)
        return cls(disputed, disputed | ((count == 0) & (confidence > 0.5)), confidence, fitful, power_db, dissent)

    @property
    def proven(self) -> Bools:
        """The longest list of disputed emitters, most confident first, whose expected share of errors is small."""
        order: Ints = np.flatnonzero(self.disputed & (self.confidence > 0.5))
        order = order[np.argsort(-self.confidence[order], kind="stable")]
        wrong = np.cumsum(1 - self.confidence[order]) / np.arange(1, len(order) + 1)
        return np.isin(np.arange(len(self.disputed)), order[wrong <= FALSE_DISCOVERIES])


def _posterior(disputed: Bools, chance: Floats, judged: Bools) -> Floats:
    changed, unchanged = (np.where(disputed, rate, 1 - rate) ** judged for rate in (NOTICED, chance))
    share = 0.5
    for _ in range(_ROUNDS):
        confidence: Floats = share * changed / (share * changed + (1 - share) * unchanged)
        share = (confidence[judged].sum() + 0.1) / (judged.sum() + 2)
    return confidence
