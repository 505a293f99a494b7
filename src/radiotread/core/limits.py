"""How much input is held at once. Each limit is well above real use, and is checked before the memory is spent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from radiotread.core.errors import RadiotreadError

BATCH_BYTES = 32_000_000  # a larger table is read in batches
FILE_BYTES = 2_000_000_000  # of a file that is read whole
UNPACKED_BYTES = 1_000_000_000  # of one gzip, zip or xlsx file
EMITTERS = 1_000_000  # rotating Bluetooth addresses count too, until `fit` drops them
READINGS = 1_000_000_000  # of one survey, whose sparse matrices count them in 32 bits
COLUMNS = 100_000
CELLS = 200_000_000  # rows times columns that are parsed at once, blank cells included

_lowered: ContextVar[tuple[int, int] | None] = ContextVar("lowered", default=None)


class OverLimit(RadiotreadError):
    """Input that is too large, and may be sound otherwise."""


@contextmanager
def lowered(*, unpacked_bytes: int, cells: int) -> Iterator[None]:
    """Tighter limits on what is read within the block, as for a stranger's file."""
    before = _lowered.set((unpacked_bytes, cells))
    try:
        yield
    finally:
        _lowered.reset(before)


def unpacked_bytes() -> int:
    return (_lowered.get() or (UNPACKED_BYTES, CELLS))[0]


def cells() -> int:
    return (_lowered.get() or (UNPACKED_BYTES, CELLS))[1]


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise OverLimit(f"over the limit of {limit:,} {what}: split the input or leave some of it out")
