"""A stored record's content: a scan's readings or a piece of motion, in few bytes.

It is deflated, and has a line of JSON and then bytes. For a scan, the line has each radio's readings by column, and the
bytes are the addresses. For motion, the line has each sensor's shape, and the bytes are whole numbers of its
resolution, column by column, each as its difference from the one before.

Release 0.1.0 stored plain JSON, which is still read.
"""

import re
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from radiotread.core.arrays import Floats

# Steps to the unit, each about the noise of a phone's sensor. Times are kept to the millisecond.
STEPS = {"acceleration": 50, "gyroscope": 500, "magnetic": 5, "orientation": 5000, "pressure": 1000, "velocity": 1000}
_DEFLATED = b"\1"
_LARGE = 0xFFFF  # stands for a difference that follows in full
_ADDRESS = re.compile(":".join(["[0-9a-f][0-9a-f]"] * 6))
# What nearly every record holds, for deflate to refer to. Stored records cannot be read with any other text here.
_COMMON = (
    b'{"motion":{"acceleration":[50,4],"gyroscope":[50,4],"magnetic":[50,4],"orientation":[50,5],"pressure":[50,2]}}\n'
    b'"bluetooth":[{"wifi":[null,[],[-'
)


def encoded(sensed: Mapping[str, Any]) -> bytes:
    """From the readings of `wifi` and `bluetooth`, or from the rows of `motion` as lists or arrays."""
    if "motion" in sensed:
        motion = {name: np.asarray(rows, float) for name, rows in sensed["motion"].items()}
        line, rest = to_json({"motion": {name: rows.shape for name, rows in motion.items()}}), _differences(motion)
    else:
        radios = {radio: _columns(heard) for radio, heard in sensed.items()}
        line = to_json({radio: columns for radio, (columns, _) in radios.items()})
        rest = b"".join(addresses for _, addresses in radios.values())
    deflate = zlib.compressobj(1, wbits=-12, memLevel=5, zdict=_COMMON)
    head = deflate.compress(line + b"\n") + deflate.flush(zlib.Z_BLOCK)  # the two parts each want a code of their own
    return _DEFLATED + head + deflate.compress(rest) + deflate.flush()


def decoded(content: bytes) -> dict[str, Any]:
    """Fit for JSON."""
    if not content.startswith(_DEFLATED):
        return dict(from_json(content))
    line, _, rest = zlib.decompressobj(-12, _COMMON).decompress(content[1:]).partition(b"\n")
    if "motion" in (parts := from_json(line)):
        return {"motion": _rows(parts["motion"], rest)}
    addresses, sensed = (rest[start : start + 6].hex(":") for start in range(0, len(rest), 6)), {}
    for radio, (names, ages_ms, levels) in parts.items():
        readings = zip(map(float, levels), ages_ms or [0] * len(levels), names or addresses, strict=False)
        sensed[radio] = {name: {"rss_dbm": dbm, "age_ms": float(age)} if age else dbm for dbm, age, name in readings}
    return sensed


def _columns(heard: Mapping[str, Any]) -> tuple[list[Any], bytes]:
    """Names unless they are all addresses, ages unless there are none, and levels; and the addresses."""
    levels = [one["rss_dbm"] if isinstance(one, dict) else one for one in heard.values()]
    ages_ms = [one["age_ms"] if isinstance(one, dict) else 0 for one in heard.values()]
    numbers = [[int(x) if x % 1 == 0 else x for x in column] for column in (ages_ms if any(ages_ms) else [], levels)]
    if all(map(_ADDRESS.fullmatch, heard)):
        return [None, *numbers], bytes.fromhex("".join(heard).replace(":", ""))
    return [list(heard), *numbers], b""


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
