"""Keeping BLAS to one thread."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

_lock, _limit, _holders = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small, so BLAS threads only wait for each other: on a busy machine, for a hundred times as long.

    Their number would also change the rounding. The limit is the whole process's, so the last thread to leave lifts it.
    """
    global _holders
    with _lock:
        _holders += 1
        if _holders == 1:
            _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@lru_cache(1)
def _libraries(modules_imported: int) -> Any:
    """Finding them takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
