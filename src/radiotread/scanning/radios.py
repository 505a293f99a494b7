"""One scan of all the radios that are wanted."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from radiotread.core.readings import CHANCE_READINGS
from radiotread.core.scans import Scans
from radiotread.formats import from_records
from radiotread.formats.scanners.listings import Network, heard
from radiotread.scanning.bluetooth import listening
from radiotread.scanning.wifi import Scanner


@dataclass
class Radios:
    """A scan takes at least `interval_s`, and Bluetooth is listened to throughout."""

    wifi: Scanner | None
    bluetooth: bool
    interval_s: float
    cached: bool = False  # whether the last Wi-Fi list was the one before it again
    _last: frozenset[tuple[str, float]] = frozenset()
    _due_s: float = 0.0

    def scan(self, known: Mapping[str, Any]) -> Scans:
        """`known` has its device and label. A cached list is left out, as it may be from another room."""
        beacons: dict[str, float] = {}
        if self.bluetooth:
            networks, beacons = listening(self._for_the_interval)
        else:
            time.sleep(max(0, self._due_s - time.monotonic()))
            self._due_s = time.monotonic() + self.interval_s
            networks = self.wifi() if self.wifi else []
        levels = frozenset((network.emitter, network.rss_dbm) for network in networks)
        self.cached, self._last = len(levels) >= CHANCE_READINGS and levels == self._last, levels
        now_ms = round(time.time() * 1000)
        record = {"scan_id": now_ms, "time_ms": now_ms, "wifi": heard(() if self.cached else networks)}
        return from_records([{**known, **record, "bluetooth": beacons}])

    def _for_the_interval(self) -> list[Network]:
        end_s = time.monotonic() + self.interval_s
        networks = self.wifi() if self.wifi else []
        time.sleep(max(0, end_s - time.monotonic()))
        return networks
