"""One spelling for each emitter."""

import re

_ADDRESS = re.compile(r"[0-9a-f]{2}([:\-. ]?[0-9a-f]{2}){5}")
_SEPARATORS = re.compile(r"[:\-. ]")
# What systems report in place of an address they hide.
_PLACEHOLDERS = {"00:00:00:00:00:00", "02:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"}

# Android's valid range ends at -127 dBm. Zero and above mean "unavailable" on Android, Apple and Linux alike.
WEAKEST_DBM = -127.0


def normalised(name: str) -> str:
    """Lower case, with a MAC address written as aa:bb:cc:dd:ee:ff. Empty for a blank or hidden address."""
    name = name.strip().lower()
    if _ADDRESS.fullmatch(name):
        digits = _SEPARATORS.sub("", name)
        name = ":".join(digits[i : i + 2] for i in range(0, 12, 2))
    return "" if name in _PLACEHOLDERS else name
