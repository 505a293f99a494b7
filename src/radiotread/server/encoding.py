"""A stored record's content: a scan or a piece of motion, in few bytes.

It is a deflated line of JSON. Rows of motion follow that line as whole numbers of each sensor's resolution, column
by column, each as its difference from the one before. Release 0.1.0 stored plain JSON, which is still read.
"""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from radiotread.core.arrays import Floats

# Steps to the unit, each about a phone sensor's own resolution or noise. Times are kept to the millisecond.
STEPS = {
    "acceleration": 100,
    "gyroscope": 1000,
    "magnetic": 10,
    "orientation": 10_000,
    "pressure": 1000,
    "velocity": 1000,
}
_DEFLATED = b"\1"
_LARGE = 0xFFFF  # stands for a difference that follows in full
# What nearly every record holds, for deflate to refer to. Stored records cannot be read with any other text here.
_COMMON = (
    b'"scan_id":"","x_m":,"y_m":,"lat":,"lon":,"floor":0,"room":"","bluetooth":{"motion":{"acceleration":[50,4],'
    b'"gyroscope":[50,4],"magnetic":[50,4],"orientation":[50,5],"pressure":[1,2]}}\n'
    b'{"time_ms":1800000000000.0,"device":"","walk_id":"","wifi":{":{"rss_dbm":-70.0,"age_ms":100.0},"'
)


def encoded(entry: Mapping[str, Any]) -> bytes:
    """The rows of an entry's `motion` may be lists or arrays."""
    numbers = b""
    if "motion" in entry:
        motion = {name: np.asarray(rows, float) for name, rows in entry["motion"].items()}
        entry, numbers = {**entry, "motion": {name: rows.shape for name, rows in motion.items()}}, _differences(motion)
    deflate = zlib.compressobj(1, wbits=-12, memLevel=5, zdict=_COMMON)
    head = deflate.compress(to_json(entry) + b"\n")
    if numbers:
        head += deflate.flush(zlib.Z_BLOCK)  # text and numbers each want a code of their own
    return _DEFLATED + head + deflate.compress(numbers) + deflate.flush()


def decoded(content: bytes) -> dict[str, Any]:
    """Fit for JSON."""
    if content.startswith(_DEFLATED):
        content = zlib.decompressobj(-12, _COMMON).decompress(content[1:])
    line, _, numbers = content.partition(b"\n")
    entry: dict[str, Any] = from_json(line)
    if numbers:
        entry["motion"] = _rows(entry["motion"], numbers)
    return entry


def _differences(motion: Mapping[str, Floats]) -> bytes:
    """The low bytes, the high bytes, and then the few that need more. The sign is in the lowest bit."""
    columns = [part for name, rows in motion.items() for part in (rows[:, 0], rows.T[1:].ravel() * STEPS[name])]
    whole = np.rint(np.concatenate([[0], *columns])).astype("<i8")
    change = whole[1:] - whole[:-1]
    unsigned = (change << 1) ^ (change >> 63)
    small = np.minimum(unsigned, _LARGE).astype("<u2")
    return bytes(small.view(np.uint8).reshape(-1, 2).T.tobytes() + unsigned[small == _LARGE].tobytes())


def _rows(shapes: Mapping[str, list[int]], numbers: bytes) -> dict[str, list[list[float]]]:
    ends = np.cumsum([count * width for count, width in shapes.values()])
    low, high = np.frombuffer(numbers, np.uint8, 2 * ends[-1]).astype(np.int64).reshape(2, -1)
    unsigned = low | high << 8
    unsigned[unsigned == _LARGE] = np.frombuffer(numbers[2 * ends[-1] :], "<i8")
    parts = np.split(np.cumsum((unsigned >> 1) ^ -(unsigned & 1)), ends[:-1])
    return {
        name: (part.reshape(width, count).T / [1, *[STEPS[name]] * (width - 1)]).tolist()
        for (name, (count, width)), part in zip(shapes.items(), parts, strict=True)
    }
