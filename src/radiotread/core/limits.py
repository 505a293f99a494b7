"""How much input is accepted. Each limit is well above real use, and is checked before the memory is spent."""

from radiotread.core.errors import RadiotreadError

FILE_BYTES = 2_000_000_000
UNPACKED_BYTES = 1_000_000_000  # of one gzip, zip or xlsx file
EMITTERS = 1_000_000  # rotating Bluetooth addresses count too, until `fit` drops them
COLUMNS = 100_000
CELLS = 200_000_000  # rows times columns of one table, blank cells included


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise RadiotreadError(f"over the limit of {limit:,} {what}: split the input or leave some of it out")
