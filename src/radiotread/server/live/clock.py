"""A device's clock, and the order in which its messages come."""

import math
from collections import deque

_REMEMBERED = 20  # messages


class Clock:
    """A message is sent after the last time in it, so the clock is at least that far ahead of the arrival."""

    def __init__(self) -> None:
        self._leads_ms: deque[float] = deque(maxlen=_REMEMBERED)

    @property
    def ahead_ms(self) -> float:
        """Of the server's clock. Delays only lower a lead, so the largest is the truest."""
        return max(self._leads_ms.copy(), default=0.0)

    def set_by(self, end_ms: float, arrival_ms: float, lag_ms: float = 0) -> None:
        """`lag_ms` is how long the device may take to send, which is then not taken for a slow clock."""
        lead_ms = end_ms - arrival_ms
        self._leads_ms.append(lead_ms if lead_ms > 0 else min(lead_ms + lag_ms, 0))

    def restart(self) -> None:
        self._leads_ms = deque(list(self._leads_ms)[-1:], _REMEMBERED)


class Order:
    """Of a device's scans, or of its motion. A filter cannot go back for what a later message has overtaken."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._latest_ms, self._late_ms = clock, -math.inf, math.inf
        self._gaps_ms: deque[float] = deque(maxlen=_REMEMBERED)
        self._hole_ms = 0.0, 0.0

    @property
    def interval_ms(self) -> float | None:
        """The mean time between messages."""
        return sum(gaps_ms) / len(gaps_ms) if (gaps_ms := self._gaps_ms.copy()) else None

    def new_from_ms(self, end_ms: float, repeated: bool) -> float:
        """From when a message that ends at some time is news: never, if it is late.

        One that follows on from a late one, and is neither a retry nor what was missing, is from a clock set back.
        """
        from_ms, gap_ms = self._latest_ms, end_ms - self._latest_ms
        if gap_ms <= 0 and (repeated or self._hole_ms[0] < end_ms < self._hole_ms[1]):
            return math.inf
        if gap_ms < 0 and end_ms <= self._late_ms:
            self._late_ms = end_ms
            return math.inf
        if gap_ms < 0:
            from_ms, self._hole_ms = -math.inf, (0, 0)
            self._clock.restart()
        elif 0 < gap_ms < math.inf:
            if gap_ms > 2 * (self.interval_ms or gap_ms):
                self._hole_ms = from_ms, end_ms
            self._gaps_ms.append(gap_ms)
        self._latest_ms, self._late_ms = end_ms, math.inf
        return from_ms
