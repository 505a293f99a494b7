"""The calls into Windows and macOS, against stand-ins written after their documentation."""

import ctypes
import shutil
import subprocess
import sys
from unittest.mock import Mock

import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.scanning import macos, windows

WLANAPI = """
#include <stdint.h>
typedef struct { struct { uint32_t a; uint16_t b, c; uint8_t d[8]; } guid; uint16_t name[256]; int state; } Interface;
static struct { uint32_t count, index; Interface interfaces[2]; } list = {2, 0, {{{7}}, {{80}}}};
uint32_t scanned, held, outcome;
uint32_t WlanOpenHandle(uint32_t version, void *_, uint32_t *agreed, void **handle) { *handle = &held; return held++; }
uint32_t WlanEnumInterfaces(void *handle, void *_, void **found) { *found = &list; held++; return handle != &held; }
uint32_t WlanScan(void *handle, uint32_t *guid, void *ssid, void *data, void *_) { scanned += *guid; return outcome; }
void WlanFreeMemory(void *memory) { held -= memory == &list; }
uint32_t WlanCloseHandle(void *handle, void *_) { return --held; }
"""


def test_windows_is_asked_to_scan_with_each_adapter(require, tmp_path, monkeypatch):
    require(shutil.which("cc"), "a C compiler")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "wlanapi"], input=WLANAPI.encode(), check=True
    )
    api = ctypes.CDLL(tmp_path / "wlanapi")
    scanned, held, outcome = (ctypes.c_uint32.in_dll(api, name) for name in ("scanned", "held", "outcome"))
    monkeypatch.setattr(windows, "_SCAN_S", 0)
    windows.refresh(api)
    assert scanned.value == 87
    for outcome.value, remedy in (5, "Location services"), (0x80342002, "turn Wi-Fi on"):
        with pytest.raises(RadiotreadError, match=remedy):
            windows.refresh(api)
    assert held.value == 0


def test_macos_gives_addresses_only_with_the_permission(monkeypatch):
    for name in "CoreWLAN", "CoreLocation":
        monkeypatch.setitem(sys.modules, name, Mock())
    network = Mock(
        **{"bssid.return_value": "a:bb:cc:0:0:1", "rssiValue.return_value": -55, "ssid.return_value": "home"}
    )
    interface = sys.modules["CoreWLAN"].CWWiFiClient.sharedWiFiClient().interface()
    interface.scanForNetworksWithName_error_.return_value = [network], None
    assert macos.scanner()() == [("a:bb:cc:0:0:1", -55, 0, "home")]
    network.bssid.return_value = None
    with pytest.raises(RadiotreadError, match="Location Services"):
        macos.scanner()()
