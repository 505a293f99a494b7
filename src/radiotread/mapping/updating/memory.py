"""Which scans a map has already learnt from, so that none counts twice."""

import zlib

import numpy as np

from radiotread.core.arrays import Ints
from radiotread.core.scans import Scans
from radiotread.radio_map import RadioMap
from radiotread.radio_map.memories import Memory

MOST_REMEMBERED = 200_000


def memory_of(radio_map: RadioMap) -> Memory:
    memory = radio_map.memory
    return memory if isinstance(memory, Memory) else Memory(digests(radio_map.samples.scans))


def remembering(memory: Memory, new: Ints) -> Memory:
    return Memory(np.concatenate([memory.digests, np.setdiff1d(new, memory.digests)])[-MOST_REMEMBERED:])


def digests(scans: Scans) -> Ints:
    """A hash of each scan's readings, whatever their order. Names and times are left out: a replay changes those."""
    readings = scans.readings
    names = np.array([zlib.crc32(name.encode()) for name in scans.emitters.tolist()], np.uint64)
    mixed = (names[readings.emitter] << 16 | np.round(readings.rss_dbm * -10).astype(np.uint64)) * 0x9E3779B97F4A7C15
    mixed = (mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9
    return np.diff(np.append(np.uint64(0), np.cumsum(mixed ^ mixed >> 29))[readings.offsets])
