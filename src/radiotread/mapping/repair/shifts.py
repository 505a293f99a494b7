"""Walks whose labels are all wrong together, so that their scans vouch for each other."""

from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, at_most, codes, members, squares
from radiotread.mapping.neighbours import Neighbours
from radiotread.mapping.repair.links import TAIL, Labels, Likeness, Links, covered

_SWEEPS = 5
# The log-likelihood that a move must gain. A right walk through ground of its own is also drawn towards its
# neighbours, so the price is high until clear cases show that this survey has shifted walks.
_PRICES, _CLEAR_SHARES, _CLEAR_GAIN = (20.0, 7.0), (0.01, 0.06), 13.0
_MOST_COUNTED = 40
_STRAY_DENSITY = 1e-5


def unshifted(alike: Neighbours, given: Labels, trust: Floats, unit: Ints) -> tuple[Labels, Bools]:
    """Move each unit rigidly to where its neighbours in other units are, if that is far likelier. Also, which moved.

    Units move one at a time, the clearest first. Of two that disagree, the one that the rest bear out then stays.
    """
    search = _Search(
        given, Labels(given.xy.copy(), given.floor.copy()), trust, np.zeros(len(unit), bool), np.zeros(len(unit))
    )
    units = [rows for rows in members(unit) if unit[rows[0]] >= 0 and len(rows) > 1]
    if len(units) < 3:
        return given, search.moved
    # Samples of a unit err together: n places are worth about 2√n samples.
    place = codes(*squares(given.xy, 1))
    for rows in units:
        search.say[rows] = 2 * np.sqrt(min(len(np.unique(place[rows])), _MOST_COUNTED)) / len(rows)
    price = _PRICES[0]
    for sweep in range(_SWEEPS):
        links = Likeness.measured(alike, search.labels, trust, 0.5 if sweep else 0.35).links(alike)
        residual = search.residual(links)
        least = min(price, _CLEAR_GAIN)
        suspects = [rows for rows in units if search.moved[rows[0]] or residual[rows].sum() > least]
        gains = np.array([search.best_move(links, rows)[0] for rows in suspects])
        price = float(np.interp(((gains > _CLEAR_GAIN).sum() - 1) / len(units), _CLEAR_SHARES, _PRICES))
        for i in np.argsort(-gains, kind="stable"):
            search.settle(links, suspects[i], price)
        if not search.moved.any():
            break
    return search.labels, search.moved


@dataclass(frozen=True, eq=False)
class _Search:
    given: Labels
    labels: Labels
    trust: Floats
    moved: Bools
    say: Floats

    def residual(self, links: Links) -> Floats:
        """The most that each sample could gain by moving, less what even a right label leaves."""
        every = np.arange(len(self.trust))
        votes, miss, storeys = self._pulls(links, every)
        ideal = np.log(links.ideal_density + _STRAY_DENSITY)
        residual: Floats = (votes * (ideal - _log_density(links, miss, storeys) - 0.5)).sum(1)
        return residual

    def settle(self, links: Links, rows: Ints, price: float) -> None:
        gain, shift, climb = self.best_move(links, rows)
        self.moved[rows] = move = gain > price and (climb == 0 or covered(self.given[rows], self._others(rows)))
        self.labels.xy[rows] = self.given.xy[rows] + move * shift
        self.labels.floor[rows] = self.given.floor[rows] + move * climb

    def best_move(self, links: Links, rows: Ints) -> tuple[float, Floats, int]:
        """The gain over the given labels, the shift and the change of floor."""
        links = links[rows]
        votes, miss, storeys = self._pulls(links, rows)
        steps, step = np.unique(storeys, return_inverse=True)
        climb = int(steps[np.bincount(step.ravel(), votes.ravel()).argmax()])
        shifts = at_most(miss, 3)[:, :2].reshape(-1, 1, 1, 2)
        spread, (x, y), ways = TAIL * links.scale_m**2, miss.transpose(2, 0, 1).copy(), miss.reshape(-1, 2)
        for _ in range(6):
            pull = (votes / (spread + (x - shifts[..., 0]) ** 2 + (y - shifts[..., 1]) ** 2)).reshape(len(shifts), -1)
            pull += 1e-300
            shifts = (pull @ ways / pull.sum(1)[:, None])[:, None, None]
        change = _log_density(links, miss - shifts, storeys - climb) - _log_density(links, miss, storeys)
        gains = (votes * change).sum((1, 2))
        return float(gains.max()), shifts[gains.argmax(), 0, 0], climb

    def _pulls(self, links: Links, rows: Ints) -> tuple[Floats, Floats, Ints]:
        """The weight of each link, and the way from the given label to its other end."""
        votes = links.present * self.trust[links.rows] * np.where(self.moved[links.rows], 0.5, 1) / links.scale_m
        votes *= (self.trust[rows] * self.say[rows])[:, None] / (votes.sum(1, keepdims=True) + 1e-9)
        others, given = self.labels[links.rows], self.given[rows]
        return votes, others.xy - given.xy[:, None], others.floor - given.floor[:, None]

    def _others(self, rows: Ints) -> Labels:
        others = np.isin(self.labels.floor, self.given.floor[rows]) & (self.trust >= 0.5)
        others[rows] = False
        return self.labels[np.flatnonzero(others)]


def _log_density(links: Links, miss: Floats, storeys: Ints) -> Floats:
    return np.log(links.density(miss, storeys) + _STRAY_DENSITY)
