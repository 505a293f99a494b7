"""Sending a command's work to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, contextmanager
from typing import Annotated

from typer import Option

from radiotread.core.errors import RadiotreadError

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, as in tcp://10.0.0.5:8786.")
]

_PATIENCE_S = 10


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise RadiotreadError("--scheduler needs Dask: install radiotread with its `dask` extra") from None
    with ExitStack() as stack:
        # A task carries its input, which is large, so that the scheduler can give it to another worker if one dies.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        try:
            client = stack.enter_context(Client(address, timeout=_PATIENCE_S, set_as_default=False))
            client.wait_for_workers(1, _PATIENCE_S)
        except (OSError, ValueError) as error:
            raise RadiotreadError(f"cannot use the Dask cluster at {address}: {error}") from None
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, ClosedClientError):
            raise RadiotreadError(f"lost the Dask scheduler at {address} before the work was done") from None
        except KilledWorker:
            raise RadiotreadError("several workers died on the same task: give them more memory") from None
