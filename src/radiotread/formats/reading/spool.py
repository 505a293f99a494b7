"""Where batches wait until all input has been read."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import partial

from radiotread.core import limits
from radiotread.core.scans import Scans

Kept = Callable[[], Scans]


class Spool:
    """Holds a little in memory, and any more in a temporary file that has no name and so is never left behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(limits.BATCH_BYTES)  # noqa: SIM115 - it lasts as long as its batches
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, scans: Scans) -> Kept:
        with self._lock:
            start = self._file.seek(0, 2)
            try:
                pickle.dump(scans, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise OSError(f"cannot keep its scans in the temporary folder ({error.strerror}): set TMPDIR") from None
        return partial(self._load, start)

    def _load(self, start: int) -> Scans:
        self._file.seek(start)
        scans: Scans = pickle.load(self._file)
        return scans
