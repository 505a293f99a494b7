"""One Wi-Fi scan, by whichever means this system has. Each failure is one line that names the remedy."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from radiotread.core.errors import RadiotreadError
from radiotread.formats.scanners.listings import NMCLI_FIELDS, Network, networks
from radiotread.scanning import macos, windows

Scanner = Callable[[], list[Network]]
_PATIENCE_S = 60
_BUSY, _TRIES, _PAUSE_S = re.compile(r"resource busy|Scanning not allowed (immediately|while)"), 4, 1.5
_REMEDIES = {
    "NetworkManager is not running|Could not create NMClient": "start NetworkManager, or use --scanner iw",
    "[Nn]ot authorized": "scan from a local login and not over SSH, or run this with sudo",
    "Operation not permitted": "iw needs privileges: run this with sudo, or use --scanner nmcli",
    "Network is down|RF-kill|unavailable|powered down": "turn Wi-Fi on",
    "No Wi-Fi device|no wireless interface": "plug in a Wi-Fi adapter, or use --no-wifi --bluetooth",
    "ms-settings:privacy-location": windows.LOCATION_REMEDY,
    "wlansvc": "start the WLAN AutoConfig service",
}


def scanner(name: str | None = None) -> Scanner:
    """The named one, or else the first that this system has."""
    if name == "corewlan" or (name is None and sys.platform == "darwin"):
        return macos.scanner()
    for candidate in [name] if name else _PROGRAMS:
        program, scan = _PROGRAMS[candidate]
        if path := shutil.which(program):
            return partial(scan, path)
    if name:
        raise RadiotreadError(f"{_PROGRAMS[name][0]} is not on the PATH: install it, or leave out --scanner")
    raise RadiotreadError(
        "nothing here can scan Wi-Fi: install NetworkManager or iw, or in Termux the package termux-api"
    )


def _nmcli(program: str) -> list[Network]:
    return _listed("nmcli", _output(program, "-t", "-f", NMCLI_FIELDS, "device", "wifi", "list", "--rescan", "yes"))


def _iw(program: str) -> list[Network]:
    if not (interface := re.search(r"^\s*Interface (\S+)", _output(program, "dev"), re.MULTILINE)):
        raise RadiotreadError("iw finds no Wi-Fi adapter: plug one in, or use --no-wifi --bluetooth")
    return _listed("iw", _output(program, "dev", interface[1], "scan"))


def _netsh(program: str) -> list[Network]:
    if sys.platform == "win32":
        windows.refresh(ctypes.WinDLL("wlanapi.dll"))
    said = _output(program, "wlan", "show", "networks", "mode=bssid")
    # Its exit status does not always tell that it was refused.
    if not (found := _listed("netsh", said)) and (remedy := _remedy(said)):
        raise RadiotreadError(f"netsh could not scan: {remedy}")
    return found


def _termux(program: str) -> list[Network]:
    return _listed("termux-wifi-scaninfo", _output(program))


# nmcli comes before iw, which needs privileges.
_PROGRAMS: dict[str, tuple[str, Callable[[str], list[Network]]]] = {
    "termux": ("termux-wifi-scaninfo", _termux),
    "nmcli": ("nmcli", _nmcli),
    "iw": ("iw", _iw),
    "netsh": ("netsh", _netsh),
}


def _listed(tool: str, text: str) -> list[Network]:
    return list(filter(None, networks(tool, text)))


def _output(program: str, *words: str) -> str:
    """An adapter that is busy with the system's own scan is asked again."""
    name = Path(program).stem
    for attempt in range(_TRIES):
        time.sleep(_PAUSE_S * bool(attempt))
        try:
            done = subprocess.run(
                [program, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_S,
                env=os.environ | {"LC_ALL": "C"},
            )
        except subprocess.TimeoutExpired:
            remedy = "install the Termux:API app" if name.startswith("termux") else "turn Wi-Fi off and on again"
            raise RadiotreadError(f"{name} gave no answer in {_PATIENCE_S} s: {remedy}") from None
        if not done.returncode:
            return done.stdout.decode(errors="replace")
        said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
        if not _BUSY.search(said):
            break
    raise RadiotreadError(f"{name} could not scan: {_remedy(said) or said[:200] or f'exit status {done.returncode}'}")


def _remedy(said: str) -> str | None:
    return next((remedy for complaint, remedy in _REMEDIES.items() if re.search(complaint, said)), None)
