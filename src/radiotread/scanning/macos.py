"""Wi-Fi scans on macOS, where no program can make them any more."""

from collections.abc import Callable
from importlib import import_module

from radiotread.core.errors import RadiotreadError
from radiotread.formats.scanners.listings import Network

_BUSY = 16


def scanner() -> Callable[[], list[Network]]:
    try:
        wlan, location = import_module("CoreWLAN"), import_module("CoreLocation")
    except ImportError:
        raise RadiotreadError(
            "CoreWLAN is missing: on macOS, install pyobjc-framework-CoreWLAN and pyobjc-framework-CoreLocation"
        ) from None
    # Asking is what lists this program under Location Services. The manager must live as long as the scans.
    manager = location.CLLocationManager.alloc().init()

    def scan() -> list[Network]:
        manager.requestWhenInUseAuthorization()
        if (interface := wlan.CWWiFiClient.sharedWiFiClient().interface()) is None:
            raise RadiotreadError("this Mac has no Wi-Fi adapter: use --no-wifi --bluetooth")
        if not interface.powerOn():
            raise RadiotreadError("macOS could not scan: turn Wi-Fi on")
        found, error = interface.scanForNetworksWithName_error_(None, None)
        if error is not None and error.code() != _BUSY:
            raise RadiotreadError(f"macOS could not scan: {error.localizedDescription()}")
        if found and not any(network.bssid() for network in found):
            raise RadiotreadError(
                "macOS hides the networks' addresses: in System Settings > Privacy & Security > Location Services, "
                "allow Python or your terminal"
            )
        return [Network(str(own.bssid() or ""), own.rssiValue(), ssid=str(own.ssid() or "")) for own in found or ()]

    return scan
