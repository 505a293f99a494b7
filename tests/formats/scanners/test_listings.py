"""The output here is written after each tool's source or manual. None is from a radio."""

import json
import re

import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read, scanner_scan

A, B, C = (f"aa:bb:cc:00:00:0{i}" for i in (1, 2, 3))
EA, EB, EC = (address.upper().replace(":", "\\:") for address in (A, B, C))


def termux(shift_us=0):
    rows = [(A, -66, "home", 7_000_000), (B, -82, 'a "}" b', 5_500_000), (C, -70, "mine_nomap", 7_000_000)]
    listed = [
        {"bssid": address, "frequency_mhz": 2412, "rssi": dbm, "ssid": ssid, "timestamp": us + shift_us}
        for address, dbm, ssid, us in rows
    ]
    return json.dumps(listed, indent=2) + "\n"


NETSH = f"""
Interface name : Wi-Fi
There are 2 networks currently visible.

SSID 1 : 100% {C}
    Network type            : Infrastructure
    BSSID 1                 : {A}
         Signal             : 68%
         Bss Load:
             Channel Utilization:        20 (7 %)
    BSSID 2                 : {B}
         Signal             : 36%

SSID 2 : mine_nomap
    BSSID 1                 : {C}
         Signal             : 60%
"""
OUTPUTS = {
    "iw": f"BSS {A}(on wlan0) -- associated\n\tlast seen: 91.2s [boottime]\n\tsignal: -66.00 dBm\n\tSSID: home\n"
    f"\tBSS Load:\n\t\t * station count: 2\nBSS {B}(on wlan0)\n\tsignal: 36/100\n\tlast seen: 1500 ms ago\n\tSSID: \n"
    f"BSS {C}(on wlan0)\n\tsignal: -70.00 dBm\n\tSSID: mine_nomap\n",
    "iwlist": f"wlan0     Scan completed :\n          Cell 01 - Address: {A}\n"
    f"                    Quality=44/70  Signal level=-66 dBm\n          Cell 02 - Address: {B}\n"
    "                    Quality=28/70  Signal level=-82 dBm\n                    Extra: Last beacon: 1500ms ago\n",
    "nmcli": f"{EA}:57:2412 MHz:café\\: 5\n{EB}:30:5180 MHz:\n{EC}:50:2412 MHz:mine_nomap\n",
    "nmcli, other fields": f"a\\:b:{EA}:6:57\n12:{EB}:36:30\n",
    "nmcli, not escaped": f"{A}:57:home\n{B}:30:7\n",
    "nmcli, all fields": f"*:{EA}:home:Infra:6:54 Mbit/s:57:▂▄▆_:WPA2\n :{EB}::Infra:11:130 Mbit/s:30:▂___:\n",
    "nmcli, as a table": "IN-USE  BSSID              SSID  MODE   CHAN  RATE        SIGNAL  BARS  SECURITY\n"
    f"*       {A}  a  b  Infra  6     54 Mbit/s   57      ***   WPA2\n"
    f"        {B}  --    Infra  11    130 Mbit/s  30      *     --\n",
    "netsh": NETSH.replace("\n", "\r\n"),
    "netsh in German": NETSH.replace("BSSID", "BSSIDD").replace("Signal", "Stärke").encode("cp850"),
    "netsh in French": re.sub(r"(?<=\d) :", "\xa0:", NETSH).replace("%", "\xa0%").encode("cp850"),
    "netsh in Turkish": NETSH.replace("68%", "%68").replace("36%", "%36"),
    "netsh through PowerShell": NETSH.encode("utf-16"),
    "termux": termux(),
}


@pytest.mark.parametrize("tool", OUTPUTS)
def test_each_tool_gives_the_same_scan_and_a_file_of_it_too(tool, saved, heard):
    for scans in scanner_scan(OUTPUTS[tool]), read(saved(OUTPUTS[tool], "scan.txt")):
        assert heard(scans) == [{A: -66, B: -82}]
        assert sorted(scans.readings.age_ms) == [0, 1500 * (tool in ("iw", "iwlist", "termux"))]


def test_nmcli_s_percentage_gives_back_the_dbm(heard):
    for dbm in range(-100, -39):
        percent = 100 - int(100 * (-40 - dbm) / 60)
        assert heard(scanner_scan(f"{EA}:{percent}:2412 MHz:7\n")) == [{A: dbm}]


@pytest.mark.parametrize("tool", ["iw", "nmcli", "netsh"])
def test_runs_that_were_appended_are_scans_of_their_own(tool, saved, heard):
    assert heard(read(saved(OUTPUTS[tool] * 3))) == [{A: -66, B: -82}] * 3
    assert len(scanner_scan(OUTPUTS[tool] * 2)) == 1


def test_a_list_that_termux_printed_again_is_no_new_scan(saved):
    assert len(read(saved(termux() + termux() + termux(4_000_000)))) == 2


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ('{"API_ERROR": "Location needs to be enabled on the device"}', "turn on the phone's location"),
        (termux()[:-30], "cut short"),
        (f"{EA}:57:61:a\n{EB}:30:99:b\n", "which field is the signal"),
        ("Error: NetworkManager is not running.", "not a list of networks"),
    ],
    ids=range(4),
)
def test_refusals(output, cause):
    with pytest.raises(RadiotreadError, match=cause):
        scanner_scan(output)
