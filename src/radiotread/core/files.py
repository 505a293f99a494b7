"""Writing that leaves an existing file whole, whatever happens."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from radiotread.core.errors import RadiotreadError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise RadiotreadError(f"cannot write {path}: it is not a regular file")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise RadiotreadError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if partial.exists():
            partial.unlink()
