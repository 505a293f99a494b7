"""Listening for Bluetooth advertisements, through bleak."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean
from typing import Any, TypeVar

from radiotread.core.emitters import WEAKEST_DBM
from radiotread.core.errors import RadiotreadError

Result = TypeVar("Result")
_REMEDIES = {
    "NO_BLUETOOTH": "plug in a Bluetooth adapter",
    "NO_BLE_CENTRAL_ROLE": "plug in an adapter for Bluetooth Low Energy",
    "POWERED_OFF": "turn Bluetooth on",
    **dict.fromkeys(
        ("DENIED_BY_USER", "DENIED_BY_SYSTEM", "DENIED_BY_UNKNOWN"),
        "allow your terminal to use Bluetooth, in the system's privacy settings",
    ),
}
_NO_SERVICE = "check that Bluetooth is on, and on Linux that bluez is installed and running"


def listening(work: Callable[[], Result]) -> tuple[Result, dict[str, float]]:
    """What some work gives, and the mean dBm of each address that was heard meanwhile."""
    try:
        import bleak
        from bleak.exc import BleakBluetoothNotAvailableError, BleakError
    except ImportError:
        raise RadiotreadError("--bluetooth needs bleak: install radiotread with its bluetooth extra") from None
    levels: dict[str, list[int]] = defaultdict(list)

    def heard(device: Any, advertisement: Any) -> None:
        if WEAKEST_DBM < advertisement.rssi < 0:  # BlueZ and Windows give -127 for no strength
            levels[device.address].append(advertisement.rssi)

    async def listen() -> Result:
        # Left alone, macOS gives in place of an address a number that is this computer's own.
        async with bleak.BleakScanner(heard, cb={"use_bdaddr": True}):
            return await asyncio.to_thread(work)

    try:
        result = asyncio.run(listen())
    except BleakBluetoothNotAvailableError as error:
        raise RadiotreadError(f"Bluetooth is not available: {_REMEDIES.get(error.reason.name, _NO_SERVICE)}") from None
    except (BleakError, OSError) as error:
        raise RadiotreadError(f"Bluetooth is not available ({error}): {_NO_SERVICE}") from None
    return result, {address: round(fmean(own), 1) for address, own in levels.items()}
