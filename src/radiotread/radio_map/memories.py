"""What each update method keeps in a map between rounds."""

from dataclasses import dataclass

from radiotread.core.arrays import Bools, Ints
from radiotread.core.readings import Readings


@dataclass(frozen=True, eq=False)
class Memory:
    """The default method's: the scans that were already learnt from."""

    digests: Ints  # oldest first


@dataclass(frozen=True, eq=False)
class Pool:
    """One layer's fingerprints, each at a reference point of its model. `waiting` ones have not been clustered yet."""

    fingerprints: Readings
    point: Ints
    waiting: Bools


@dataclass(frozen=True, eq=False)
class Pools:
    """The fingerprint-updating paper's."""

    spacing_m: float  # between reference points
    layers: tuple[Pool, ...]
