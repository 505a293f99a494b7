"""The fingerprint-updating paper's filter (its eqs. 3-12), as docs/fingerprint-updating.md reconstructs it."""

import cmath
import math
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.readings import Readings
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.fitting import fit
from radiotread.measurement.model import MeasurementModel
from radiotread.papers import wknn
from radiotread.radio_map import Layer, RadioMap
from radiotread.tracking.events import Event, Observation, Stride
from radiotread.tracking.rows import Row

_PROCESS = np.diag([0.7, 0.7, 0.5, 1.5]) ** 2  # a second: x, y, speed, heading
_MOTION = np.diag([0.2, 0.2]) ** 2
_SILENCE_S = 10.0
RADIUS_95 = math.sqrt(-2 * math.log(0.05))
_NEIGHBOURS: WeakKeyDictionary[RadioMap, list[Layer]] = WeakKeyDictionary()


def predicted(state: Floats, covariance: Floats, elapsed_s: float) -> tuple[Floats, Floats]:
    """Dead reckoning as the transition of (x, y, speed, heading). It is not linear, so F is its Jacobian."""
    speed, east, north = state[2], elapsed_s * math.sin(state[3]), elapsed_s * math.cos(state[3])
    jacobian = np.eye(4)
    jacobian[:2, 2:] = [[east, speed * north], [north, -speed * east]]
    return state + speed * np.array([east, north, 0, 0]), jacobian @ covariance @ jacobian.T + _PROCESS * elapsed_s


def corrected(
    state: Floats, covariance: Floats, seen: slice, innovation: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """The update of eqs. 5-7, where H picks the `seen` parts of the state."""
    gain = covariance[:, seen] @ np.linalg.inv(covariance[seen, seen] + noise)
    return state + gain @ innovation, covariance - gain @ covariance[seen]


class Kalman:
    def __init__(self, radio_map: RadioMap) -> None:
        self.radio_map = radio_map
        self.state, self.covariance = np.zeros(4), np.eye(4)
        self.floor: int | None = None
        self.votes: dict[int, float] = {}
        self.time_s = self.strode_s = self.first_radio_s = -math.inf
        self.fix_variance = 0.0

    def observe(self, layer: int, readings: Readings) -> list[tuple[Floats, int, float] | None]:
        """Each scan's position, floor and variance, which grows with the model's own idea of its error."""
        searched = _neighbours(self.radio_map)[layer]
        found = searched.model.estimate(readings)
        variance = searched.calibration.typical_error_m**2 + found.spread_m**2
        fixes = zip(found.xy, found.floor.tolist(), variance.tolist(), strict=True)
        return [None if np.isnan(fix[0][0]) else fix for fix in fixes]

    def advance(self, event: Event) -> Row | None:
        time_s = max(event.time_ms / 1000, self.time_s)
        elapsed_s, self.time_s = time_s - self.time_s, time_s
        if self.floor is not None:
            self.state, self.covariance = predicted(self.state, self.covariance, elapsed_s)
        match event.what:
            case Stride(move) if not cmath.isnan(move):
                period_s, self.strode_s = min(max(time_s - self.strode_s, 0.3), 1.0), time_s
                turn = math.remainder(math.atan2(move.real, move.imag) - self.state[3], math.tau) if move else 0.0
                self._observe(slice(2, 4), np.array([abs(move) / period_s - self.state[2], turn]), _MOTION)
            case Observation(0, fix):
                self.first_radio_s = time_s
                self._observe_fix(*fix)
            # The paper has one radio. Beside Wi-Fi, Bluetooth's more frequent and wilder fixes would drown it.
            case Observation(_, fix) if time_s - self.first_radio_s > _SILENCE_S:
                self._observe_fix(*fix)
        if self.floor is None:
            return None
        # Successive fixes err together, which the filter takes no account of.
        radius_m = RADIUS_95 * math.sqrt((np.trace(self.covariance[:2, :2]) + self.fix_variance) / 2)
        x_m, y_m = self.state[:2].tolist()
        return Row(x_m, y_m, self.floor, radius_m, self.votes[self.floor] / sum(self.votes.values()))

    def _observe_fix(self, xy: Floats, floor: int, variance: float) -> None:
        self.fix_variance, noise = variance, np.eye(2) * variance
        if self.floor is None:
            self.state[:2], self.covariance[:2, :2] = xy, noise
        else:
            self._observe(slice(2), xy - self.state[:2], noise)
        # The paper has one floor. Here recent fixes vote.
        self.votes = {level: 0.7 * votes for level, votes in self.votes.items()}
        self.votes[floor] = self.votes.get(floor, 0) + 1
        self.floor = max(self.votes, key=self.votes.__getitem__)

    def _observe(self, seen: slice, innovation: Floats, noise: Floats) -> None:
        self.state, self.covariance = corrected(self.state, self.covariance, seen, innovation, noise)


def _neighbours(radio_map: RadioMap) -> list[Layer]:
    """The layers that give the fixes: the map's own, but the paper's WKNN in place of the default method's."""

    def as_wknn(layer: Layer) -> Layer:
        if not isinstance(layer.model, MeasurementModel):
            return layer
        samples = radio_map.samples
        survey = replace(
            samples.scans,
            readings=known_readings(layer, samples.scans)[0],
            emitters=layer.emitters,
            bluetooth=np.full(len(layer.emitters), layer.bluetooth),
            xy=samples.corrected_xy,
            floor=samples.corrected_floor,
        )
        survey = survey[survey.readings.counts > 0]
        # A fit measures WKNN's own error, but may number the emitters anew, so its model is of no use here.
        calibration = fit(survey, method="wknn").layers[0].calibration
        return replace(layer, model=wknn.wknn(survey, radio_map.venue, 0).model, calibration=calibration)

    if radio_map not in _NEIGHBOURS:
        _NEIGHBOURS[radio_map] = list(map(as_wknn, radio_map.layers))
    return _NEIGHBOURS[radio_map]
