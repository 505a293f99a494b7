"""Spreading independent pieces of work over an executor. How work is cut never depends on who does it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import Context, ContextVar
from typing import Any, NamedTuple, TypeVar

from radiotread.core.blas import one_blas_thread

Result = TypeVar("Result")

_MOST_SUBMITTED = 64  # each task holds its input until it is done


class _Workers(NamedTuple):
    executor: Executor | None
    own: bool = False  # our default threads, and not the user's choice


_SERIAL = _Workers(None)
_workers = ContextVar[_Workers | None]("workers", default=None)


@contextmanager
def working_on(executor: Executor | None) -> Iterator[None]:
    """Where `each` sends tasks. None keeps the choice of an enclosing call, or else takes a thread for each core."""
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        if executor is not None:
            stack.callback(_workers.reset, _workers.set(_Workers(executor)))
        elif _workers.get() is None:
            threads = stack.enter_context(ThreadPoolExecutor(_cores()))
            stack.callback(_workers.reset, _workers.set(_Workers(threads, own=True)))
        yield


def each(work: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], *, threaded: bool = True) -> Iterator[Result]:
    """`work(*task)` for each task, in order. Both must pickle. Unless `threaded`, only a user's executor is used."""
    executor, own = _workers.get() or _SERIAL
    if executor is None or (own and not threaded):
        yield from (work(*task) for task in tasks)
        return
    submitted: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            submitted.append(executor.submit(_alone, work, *task))
            if len(submitted) > (2 * _cores() if own else _MOST_SUBMITTED):
                yield submitted.popleft().result()
        while submitted:
            yield submitted.popleft().result()
    finally:
        for future in submitted:
            future.cancel()


def _alone(work: Callable[..., Result], *task: Any) -> Result:
    """A task does its own subtasks: waiting for other workers could leave none to do them."""
    context = Context()
    context.run(_workers.set, _SERIAL)
    with one_blas_thread():
        return context.run(work, *task)


def _cores() -> int:
    """Past a few threads, the GIL is the limit and only the memory grows."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
