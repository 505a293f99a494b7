"""What the fingerprint-updating paper keeps between rounds."""

from dataclasses import dataclass

from radiotread.core.arrays import Bools, Ints
from radiotread.core.readings import Readings


@dataclass(frozen=True, eq=False)
class Pool:
    """One layer's fingerprints, each at a reference point of its model. `waiting` ones have not been clustered yet."""

    fingerprints: Readings
    point: Ints
    waiting: Bools


@dataclass(frozen=True, eq=False)
class Pools:
    spacing_m: float  # between reference points
    layers: tuple[Pool, ...]
