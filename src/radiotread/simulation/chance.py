"""Random numbers, and random functions of place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Floats, Ints

_WAVES = 64
# Far beyond any correlation length, so that each floor has fields of its own.
_FLOORS_APART_M = 50.0


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A stream for each purpose: one seed given to a survey and to its label errors must not tie the two."""
    return np.random.default_rng([seed, *purpose.encode()])


@dataclass(frozen=True, eq=False)
class Fields:
    """Smooth functions of place with mean 0 and variance 1, as sums of waves (Matérn 3/2 random Fourier features)."""

    waves: Floats  # (3, waves), shared so that one matrix product evaluates every field
    amplitudes: Floats  # (fields, 2 * waves)

    @classmethod
    def random(cls, count: int, length_m: float, rng: np.random.Generator) -> Self:
        waves = rng.normal(size=(3, _WAVES)) / np.sqrt(rng.chisquare(3, _WAVES) / 3) / length_m
        waves[2] *= _FLOORS_APART_M
        return cls(waves, rng.normal(0, _WAVES**-0.5, (count, 2 * _WAVES)).astype(np.float32))

    def __getitem__(self, picked: Ints | slice) -> "Fields":
        return Fields(self.waves, self.amplitudes[picked])

    def at(self, places: Floats) -> Floats:
        """A (places, fields) matrix, for rows of x, y and floor."""
        phase = (places @ self.waves).astype(np.float32)
        values: Floats = np.hstack([np.cos(phase), np.sin(phase)]) @ self.amplitudes.T
        return values
