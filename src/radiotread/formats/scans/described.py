"""What a table says of each scan, beside its readings."""

from typing import Any

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.formats.tables import labels
from radiotread.formats.tables.columns import key
from radiotread.formats.tables.table import Table


def described(table: Table, time_ms: Floats) -> dict[str, Any]:
    """The arguments of `Scans.of`, from a table with a row for each scan."""
    place = labels.labels(table)
    known = {role: table.texts(role) for role in ("device", "walk_id", "room", "building")}
    if key(table.headers.get("room", "")) == "spaceid":  # UJIIndoorLoc writes 0 for no room
        known["room"] = np.where(known["room"] == "0", "", known["room"])
    if "scan_id" in table:
        known["scan_id"] = table.texts("scan_id")
    return {**known, "time_ms": time_ms, "xy": place.xy, "floor": place.floor, "frame": place.frame}
