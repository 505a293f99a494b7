"""Making requests that trickle in take each step together.

Alone, each finds the processor's caches cold and needs a commit of its own, which doubles its cost.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import TypeVar

BEAT_S, LEAST_DEVICES = 0.25, 20
_IDLE_S = 0.5
_MOST_CONNECTIONS = 50_000

Result = TypeVar("Result")


async def in_step(step: Callable[[], Result]) -> Result:
    """After the other requests that are ready have taken the step before."""
    await asyncio.sleep(0)
    return step()


class Pacing:
    """Only a connection that has been idle waits. A busy one may have its next request ready, and would be slowed."""

    def __init__(self) -> None:
        self._used_s: dict[Hashable, float] = {}

    async def wait(self, connection: Hashable, devices: int) -> None:
        if len(self._used_s) > _MOST_CONNECTIONS:
            self._used_s.clear()
        now_s = time.monotonic()
        if devices >= LEAST_DEVICES and now_s - self._used_s.get(connection, now_s) > _IDLE_S:
            await asyncio.sleep(BEAT_S - now_s % BEAT_S)
        self._used_s[connection] = time.monotonic()
