"""`fit` and `locate` as a scikit-learn estimator. See docs/research.md."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from radiotread.core.arrays import Floats
from radiotread.core.emitters import WEAKEST_DBM, normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.methods import Learn
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.locating import locate
from radiotread.mapping.fitting import fit

_PLACEHOLDERS = (0, 100)  # for "not heard", in a matrix of dBm
_SCALED_DBM = (-100.0, -30.0)
_LOUDEST_WEAK_DBM = -20.0  # a matrix in dBm has something weaker


class RadioMapRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """X has a row for each scan and a column for each emitter. y has x, y and perhaps the floor, or x alone.

    X is in dBm, with NaN, 0, 100 or `not_heard` where an emitter was not heard. Levels that were rescaled, as to
    [0, 1], are mapped linearly onto -100 to -30 dBm, and their least value counts as not heard.
    `method` is as in `radiotread.fit`, and `parameters` are the method's own.
    """

    def __init__(
        self,
        method: str | Learn = "default",
        *,
        parameters: dict[str, Any] | None = None,
        not_heard: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method, self.parameters, self.not_heard, self.random_state = method, parameters, not_heard, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, walk_id: ArrayLike = "") -> Self:
        """`walk_id` names each scan's walk, so that the map validates itself on whole walks."""
        rss, y = validate_data(
            self,
            X,
            y,
            ensure_all_finite="allow-nan",
            multi_output=True,
            y_numeric=True,
            dtype=float,
            ensure_min_samples=2,
        )
        labels = np.asarray(y, float).reshape(len(rss), -1)
        if labels.shape[1] > 3:
            raise ValueError(f"y has {labels.shape[1]} columns, and can only have x, y and floor")
        levels = rss[np.isfinite(rss) & (rss != self.not_heard)]
        in_dbm = not len(levels) or levels.min() < _LOUDEST_WEAK_DBM
        self.range_ = None if in_dbm else (float(levels.min()), float(levels.max()))
        self.shape_, labels = np.shape(y)[1:], np.pad(labels, [(0, 0), (0, 3 - labels.shape[1])])
        self.centre_ = np.append(labels[:, :2].mean(0), np.quantile(labels[:, 2], 0.5, method="lower"))
        names = np.asarray(walk_id).astype(str).astype(object)
        try:
            survey = self._scans(rss, xy=labels[:, :2], floor=labels[:, 2].round(), walk_id=names)
            self.radio_map_ = fit(survey, None, self.method, seed=self.random_state or 0, **self.parameters or {})
        except RadiotreadError as error:
            raise ValueError(f"{error} (n_samples={len(rss)}, n_features={rss.shape[1]})") from error
        return self

    def locate(self, X: ArrayLike) -> Fixes:
        """With radii, and the reason wherever there is no fix."""
        check_is_fitted(self)
        rss = validate_data(self, X, ensure_all_finite="allow-nan", dtype=float, reset=False)
        return locate(self.radio_map_, self._scans(rss))

    def predict(self, X: ArrayLike) -> Floats:
        """Shaped as y was. scikit-learn's scores refuse NaN, so a scan with no fix gets the survey's centre."""
        fixes = self.locate(X)
        rows = np.where(fixes.found[:, None], np.column_stack([fixes.xy, fixes.floor]), self.centre_)
        return rows[:, : self.shape_[0]] if self.shape_ else rows[:, 0]

    def _scans(self, rss: Floats, **labels: Any) -> Scans:
        heard = rss != self.not_heard
        if self.range_:
            heard, rss = heard & (rss > self.range_[0]), np.interp(rss, self.range_, _SCALED_DBM)
        elif (odd := rss[heard & (rss >= 0) & ~np.isin(rss, _PLACEHOLDERS)]).size:
            raise ValueError(f"X is in dBm but holds {odd[0]:g}: if that means not heard, give it as not_heard")
        readings = Readings.from_dense(np.where(heard & (rss < 0) & (rss >= WEAKEST_DBM), rss, np.nan))
        names = getattr(self, "feature_names_in_", [f"ap{number:04d}" for number in range(rss.shape[1])])
        return Scans.of(readings, [normalised(name) for name in names], **labels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags
