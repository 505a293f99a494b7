"""What a walk's own order says about its labels: people do not jump, and their paths are smooth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, at_most, lengths

_NEIGHBOURS = np.array([*range(-8, 0), *range(1, 9)])
_REACH_S = 20.0
_SPEED_M_S = 1.5
_WIDTHS_S = (2.0, 3.0, 4.5, 7.0, 10.0)
_LEAST_JITTER_M = 0.5
_MOST_JUDGED = 5000


@dataclass(frozen=True, eq=False)
class Paths:
    """Each sample's neighbours in time on the same walk. `lag_s` is infinite where there is none."""

    neighbour: Ints
    lag_s: Floats

    @classmethod
    def of(cls, walk: Ints, time_ms: Floats) -> Self:
        order = np.lexsort((time_ms, walk))
        at = np.argsort(order)[:, None] + _NEIGHBOURS
        neighbour = order[at.clip(0, len(order) - 1)]
        lag_s = (time_ms[neighbour] - time_ms[:, None]) / 1000
        valid = (at >= 0) & (at < len(order)) & (walk[neighbour] == walk[:, None]) & (np.abs(lag_s) <= _REACH_S)
        return cls(neighbour, np.where(valid, lag_s, np.inf))

    def mean(self, values: Floats) -> Floats:
        """Over each sample's neighbours, drawn towards 0 if it has few."""
        present = np.isfinite(self.lag_s)
        mean: Floats = (values[self.neighbour] * present).sum(1) / np.maximum(present.sum(1), len(_NEIGHBOURS) / 2)
        return mean

    def mended(self, xy: Floats, floor: Ints) -> tuple[Floats, Ints]:
        """Labels with jumps replaced from their neighbours, and jitter smoothed."""
        present = np.isfinite(self.lag_s)
        if not present.any():
            return xy, floor
        apart_m = lengths(xy[self.neighbour] - xy[:, None])
        beyond_m = np.where(present, apart_m - _SPEED_M_S * np.abs(self.lag_s), np.inf)
        # Most labels have some neighbour that is right, so the usual excess over walking pace is jitter.
        usual = beyond_m[:, np.abs(_NEIGHBOURS) == 1].min(1)
        slack_m = 2 + 5 * max(0.0, np.quantile(usual[np.isfinite(usual)], 0.5))
        agrees = (beyond_m < slack_m) & (floor[self.neighbour] == floor[:, None])
        closeness = np.exp(-np.abs(self.lag_s) / 5)
        support = (agrees * closeness).sum(1) / (closeness.sum(1) + 1e-9)
        sound = (support > 0.2) | ~present.any(1)
        usable = present & sound[self.neighbour]
        jumped = ~sound & usable.any(1)
        nearest = self.neighbour[np.arange(len(xy)), np.where(usable, np.abs(self.lag_s), np.inf).argmin(1)]
        floor = np.where(jumped, floor[nearest], floor)
        usable &= floor[self.neighbour] == floor[:, None]

        judged = sound & usable.any(1)
        if not judged.any():
            return xy, floor
        judged = at_most(np.flatnonzero(judged), _MOST_JUDGED)

        def misses_m(width_s: float, jitter_m: float) -> Floats:
            return lengths(self._fitted(xy, judged, usable, width_s, jitter_m, 0) - xy[judged])

        jitter_m = float(np.median(misses_m(_WIDTHS_S[0], 0))) / 1.5
        width_s = min(_WIDTHS_S, key=lambda width_s: misses_m(width_s, jitter_m).mean())
        rows = np.flatnonzero(jumped | (sound & (jitter_m > _LEAST_JITTER_M)))
        mended = xy.copy()
        mended[rows] = self._fitted(xy, rows, usable, width_s, jitter_m, sound[rows])
        return mended, floor

    def _fitted(
        self, xy: Floats, rows: Ints, usable: Bools, width_s: float, jitter_m: float, own: Bools | int
    ) -> Floats:
        """A straight line through the neighbours of some rows, weighted by nearness in time, read at the row's time."""
        lag_s = np.where(usable[rows], self.lag_s[rows], 0)
        weight = usable[rows] * np.exp(-0.5 * (lag_s / width_s) ** 2)
        total = weight.sum(1) + own + 1e-30
        offset = xy[self.neighbour[rows]] - xy[rows, None]
        mean_lag_s = (weight * lag_s).sum(1) / total
        mean = np.einsum("nk,nkd->nd", weight, offset) / total[:, None]
        covariance = np.einsum("nk,nkd->nd", weight * lag_s, offset) / total[:, None] - mean_lag_s[:, None] * mean
        variance = (weight * lag_s**2).sum(1) / total - mean_lag_s**2
        # People walk at about 1 m/s, so a steeper slope through a few jittered labels is mostly their jitter.
        variance += 0.5 + 2 * jitter_m**2 / total
        fitted: Floats = xy[rows] + mean - (mean_lag_s / variance)[:, None] * covariance
        return fitted
