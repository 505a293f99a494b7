"""Asking Windows for a new Wi-Fi scan, since netsh only prints the last one."""

import ctypes
import time
from ctypes import POINTER, Structure, byref, c_uint8, c_uint16, c_uint32, c_void_p

from radiotread.core.errors import RadiotreadError

LOCATION_REMEDY = (
    'in Settings > Privacy & security > Location, turn on "Location services" '
    'and "Let desktop apps access your location"'
)
_REMEDIES = {5: LOCATION_REMEDY, 1062: "start the WLAN AutoConfig service", 0x80342002: "turn Wi-Fi on"}
_API_VERSION = 2
_SCAN_S = 4  # within which a driver must finish


class _Interface(Structure):
    _fields_ = (("guid", c_uint8 * 16), ("description", c_uint16 * 256), ("state", c_uint32))


class _Interfaces(Structure):
    _fields_ = (("count", c_uint32), ("index", c_uint32), ("first", _Interface))


def refresh(api: ctypes.CDLL) -> None:
    """Through wlanapi.dll. It returns once the scan is done."""
    handle, listed = c_void_p(), POINTER(_Interfaces)()
    _check(api.WlanOpenHandle(_API_VERSION, None, byref(c_uint32()), byref(handle)))
    try:
        _check(api.WlanEnumInterfaces(handle, None, byref(listed)))
        interfaces = ctypes.cast(byref(listed.contents.first), POINTER(_Interface))[: listed.contents.count]
        outcomes = [api.WlanScan(handle, byref(interface.guid), None, None, None) for interface in interfaces]
        api.WlanFreeMemory(listed)
        if not outcomes:
            raise RadiotreadError("Windows has no Wi-Fi adapter: plug one in, or use --no-wifi --bluetooth")
        _check(outcomes[0] if all(outcomes) else 0)
        time.sleep(_SCAN_S)
    finally:
        api.WlanCloseHandle(handle, None)


def _check(outcome: int) -> None:
    if code := outcome & 0xFFFFFFFF:
        raise RadiotreadError(f"Windows could not scan: {_REMEDIES.get(code, f'error {code}')}")
