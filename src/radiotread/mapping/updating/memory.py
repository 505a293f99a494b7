"""Which scans a map has already learnt from, so that none counts twice."""

import numpy as np

from radiotread.core.arrays import Ints
from radiotread.core.scans import Scans
from radiotread.mapping.screening import digests
from radiotread.radio_map import RadioMap
from radiotread.radio_map.memories import Memory

MOST_REMEMBERED = 200_000


def memory_of(radio_map: RadioMap, nearby: Scans) -> Memory:
    """With the samples that new scans could repeat. An update rewrites their readings, so it remembers them."""
    memory = radio_map.memory
    return remembering(memory if isinstance(memory, Memory) else Memory(np.empty(0, np.uint64)), digests(nearby))


def remembering(memory: Memory, new: Ints) -> Memory:
    return Memory(np.concatenate([memory.digests, np.setdiff1d(new, memory.digests)])[-MOST_REMEMBERED:])
