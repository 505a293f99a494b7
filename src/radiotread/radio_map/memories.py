"""What update methods keep in a map between rounds."""

from dataclasses import dataclass
from typing import Annotated

from radiotread.core.arrays import Hashes
from radiotread.core.stored import stored


@stored
@dataclass(frozen=True, eq=False)
class Memory:
    """The default method's: the scans that were already learnt from."""

    digests: Annotated[Hashes, "scans"]  # oldest first
