"""Heavy work, in spawned processes of low priority, so that locating goes on meanwhile."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from radiotread.store import jobs
from radiotread.store.database import Conflict, connect

_SPAWN = multiprocessing.get_context("spawn")
_TRY_AGAIN = 75  # an exit status: the job's lease is left to lapse

Result = TypeVar("Result")


class Errands:
    """One process for what a request waits for, such as reading an upload. Its first argument is the database."""

    def __init__(self, database: str) -> None:
        self._database, self._pool = database, self._new_pool()

    async def run(self, errand: Callable[..., Result], *arguments: Any) -> Result:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_with_engine, self._database, errand, *arguments))
        except BrokenExecutor:
            self._pool = self._new_pool() if pool is self._pool else self._pool
            raise OSError("the helper process died, perhaps for lack of memory") from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    @staticmethod
    def _new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, _SPAWN, _step_back)


def run_jobs(engine: Engine, database: str, stop: threading.Event) -> None:
    """Until there is none left to claim."""
    while not stop.is_set() and (job := jobs.claim(engine)):
        process = _SPAWN.Process(target=_work, args=(database, job))
        process.start()
        try:
            while process.exitcode is None:
                if stop.is_set():
                    jobs.renew(engine, job, lease_ms=0)
                    return
                process.join(1)
                if not jobs.renew(engine, job):
                    break
        finally:
            status = process.exitcode
            process.kill()
            process.join()
        if status not in (None, 0, _TRY_AGAIN, -signal.SIGTERM):
            with suppress(Conflict):
                jobs.crashed(engine, job, status or 0)


def _work(database: str, job: jobs.Claim) -> None:
    _step_back()
    from radiotread.server.learning import learn

    try:
        with suppress(Conflict):
            _with_engine(database, learn, job)
    except OperationalError:  # a full disk or a lost connection, and no fault of the job
        sys.exit(_TRY_AGAIN)


def _with_engine(database: str, work: Callable[..., Result], *arguments: Any) -> Result:
    engine = connect(database)
    try:
        return work(engine, *arguments)
    finally:
        engine.dispose()


def _step_back() -> None:
    """Yield to the server, and end when it does, even by kill -9."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(_TRY_AGAIN)

    if sys.platform != "win32":
        os.nice(19)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
