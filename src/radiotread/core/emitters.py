"""One spelling for each emitter."""

import re
import unicodedata
from collections.abc import Iterable

# pywifi ends an address with a colon, nmcli escapes its colons, and macOS has dropped leading zeros.
_ADDRESS = re.compile(r"[0-9a-f]{2}((\\:|[:\-._ ])?[0-9a-f]{2}){5}:?|[0-9a-f]{1,2}(:[0-9a-f]{1,2}){5}:?")
_STRENGTH_WORD = re.compile(r"^rssi?[ _:-]*|[ _:-]*(rssi?|dbm)$")
_OCTET = re.compile(r"[0-9a-f]{1,2}")
# What systems report in place of an address they hide.
_PLACEHOLDERS = {"00:00:00:00:00:00", "02:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"}

# Android's valid range ends at -127 dBm. Zero and above mean "unavailable" on Android, Apple and Linux alike.
WEAKEST_DBM = -127.0

_MOST_SPELLINGS = 100_000


def normalised(name: str) -> str:
    """Lower case, with a MAC address written as aa:bb:cc:dd:ee:ff. Empty for a blank or hidden address."""
    name = unicodedata.normalize("NFC", name.strip().lower())
    if _ADDRESS.fullmatch(name):
        name = ":".join(octet.zfill(2) for octet in _OCTET.findall(name))
    return "" if name in _PLACEHOLDERS else name


def matching(names: Iterable[str], emitters: Iterable[str]) -> dict[str, str]:
    """The emitter that each anchor's name stands for, where a wide table has "rssi_" before it or "_dbm" after it.

    >>> matching(["1", "hall", "b"], ["rssi_1", "hall rssi", "b", "rssi_b"])
    {'1': 'rssi_1', 'hall': 'hall rssi', 'b': 'b'}
    """
    known = set(emitters)
    bare = {normalised(_STRENGTH_WORD.sub("", emitter)): emitter for emitter in sorted(known)}
    return {name: name if name in known else bare.get(name, name) for name in names}


class Spellings(dict[str, int]):
    """The number of an emitter however it is spelt, or -1. One site's scans share most of their addresses."""

    def __init__(self, index: dict[str, int]) -> None:
        self.index = index

    def __missing__(self, name: str) -> int:
        if len(self) >= _MOST_SPELLINGS:
            self.clear()
        self[name] = number = self.index.get(normalised(name), -1)
        return number
