"""Array types, and the few operations on ragged or grouped arrays that NumPy lacks."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Elements(NamedTuple):
    """What an array may hold in a map file: NumPy's codes of its types, and whether NaN."""

    codes: str
    nan: bool = False


# Precision is a matter of speed and size, which the type checker cannot follow through NumPy's promotions.
Floats = Annotated[NDArray[Any], Elements("fd")]
FloatsOrNaN = Annotated[NDArray[Any], Elements("fd", nan=True)]
Ints = Annotated[NDArray[Any], Elements("ilq")]
Bytes = Annotated[NDArray[np.uint8], Elements("B")]
Hashes = Annotated[NDArray[Any], Elements("LQ")]
Bools = Annotated[NDArray[np.bool_], Elements("?")]
Texts = Annotated[NDArray[np.object_], Elements("O")]

# This shift of a grid keeps labels on round numbers off the borders of cells, where rounding error would decide.
OFF_BORDERS_M = 0.0137


def offsets_of(counts: Ints) -> Ints:
    """Where each of several consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`arange(start, start + count)` for each pair, joined."""
    offsets = offsets_of(counts)
    joined: Ints = np.repeat(starts - offsets[:-1], counts)
    joined += np.arange(offsets[-1])
    return joined


def batches(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]


def codes(*columns: NDArray[Any]) -> Ints:
    """Number the distinct rows of some columns from 0, in sorted order."""
    code = _ranks(columns[0])
    for column in map(_ranks, columns[1:]):
        if column.any():
            code = _ranks(code * (column.max() + 1) + column)
    return code


def _ranks(column: NDArray[Any]) -> Ints:
    if column.dtype != object:
        return np.unique(column, return_inverse=True)[1]
    # Sorting Python objects is slow, so only the distinct ones are sorted.
    items = column.tolist()
    rank = {item: i for i, item in enumerate(sorted(set(items)))}
    return np.fromiter(map(rank.__getitem__, items), np.int64, len(items))


def distinct(numbers: Ints) -> Ints:
    """In ascending order. `np.unique` hashes them, which takes ten times as long for millions."""
    ordered = np.sort(numbers, axis=None)
    found: Ints = ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]
    return found


def firsts(code: Ints) -> Ints:
    """Where each distinct code first stands, in sorted order of codes."""
    return np.unique(code, return_index=True)[1]


def at_most(rows: Ints, count: int) -> Ints:
    """Evenly spaced among some rows."""
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // count]


def members(code: Ints) -> list[Ints]:
    """The indices that share each distinct code, in sorted order of codes and input order within one."""
    order = np.argsort(code, kind="stable")
    return np.split(order, np.flatnonzero(code[order][1:] != code[order][:-1]) + 1) if len(code) else []


def group_quantile(code: Ints, values: Floats, size: int, share: float = 0.5) -> Floats:
    """A quantile of the values under each code below `size`; NaN where a code has none."""
    counts = np.bincount(code, minlength=size)
    ordered = np.append(values[np.lexsort((values, code))], np.nan)
    at = np.where(counts > 0, offsets_of(counts)[:-1] + share * (counts - 1), len(values))
    middle: Floats = (ordered[np.floor(at).astype(int)] + ordered[np.ceil(at).astype(int)]) / 2
    return middle


def squares(xy: Floats, side_m: float) -> Floats:
    """The column and the row of each position's square, on a grid that moves with the positions."""
    index: Floats = ((xy - xy.min(0) + OFF_BORDERS_M) // side_m).T
    return index


def lengths(vectors: Floats) -> Floats:
    """The length of each (x, y) vector along the last axis."""
    length: Floats = np.hypot(vectors[..., 0], vectors[..., 1])
    return length
