"""Sensors of any rate, put on one steady clock."""

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.walk import Series

TICK_MS = 20.0


class Hold:
    """Reads a sensor that arrives in pieces: at any time, its latest row, and how old that is."""

    def __init__(self, width: int) -> None:
        self.rows = Series(np.array([-np.inf]), np.zeros((1, width)))

    @property
    def empty(self) -> bool:
        return bool(self.rows.time_ms[-1] == -np.inf)

    def add(self, piece: Series | None) -> None:
        if piece is not None and len(piece):
            piece = piece[np.isfinite(piece.values).all(1) & (piece.time_ms >= self.rows.time_ms[-1])]
            rows = self.rows
            self.rows = Series(np.append(rows.time_ms, piece.time_ms), np.vstack([rows.values, piece.values]))

    def read(self, time_ms: Floats) -> tuple[Floats, Floats]:
        """Times must not go back between calls, since what came before them is forgotten."""
        at = self.rows.time_ms.searchsorted(time_ms, "right") - 1
        values, age_ms = self.rows.values[at], time_ms - self.rows.time_ms[at]
        self.rows = self.rows[at[-1] :]
        return values, age_ms


class Smoother:
    """An exponential moving average over ticks, which starts at its first value."""

    def __init__(self, time_constant_ms: float) -> None:
        self.keep = np.exp(-TICK_MS / time_constant_ms)
        self.state: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        from scipy.signal import lfilter  # slow to import, and only walks with raw sensors need it

        state = self.keep * values[:1] if self.state is None else self.state
        smooth, self.state = lfilter([1 - self.keep], [1, -self.keep], values, axis=0, zi=state)
        return np.asarray(smooth)
