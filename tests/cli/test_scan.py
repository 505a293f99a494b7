"""`radiotread scan` with stand-in programs, whose output is written here. No test meets a radio."""

import json
import re
import shlex
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import bleak
import httpx
import numpy as np
import pytest
from bleak.exc import BleakBluetoothNotAvailableError, BleakBluetoothNotAvailableReason

from radiotread import read
from radiotread.scanning import wifi

APS = [f"aa:bb:cc:00:00:0{i}" for i in range(6)]
ROOMS = {"kitchen": [-52, -60, -70, -80, -66, -74], "office": [-78, -72, -54, -58, -84, -62]}
TOKEN = "the-token-of-the-scan-tests"
PROGRAMS = {"nmcli": "nmcli", "iw": "iw", "netsh": "netsh", "termux": "termux-wifi-scaninfo"}


def printed(scanner, levels):
    heard = list(zip(APS, map(int, levels), strict=False))
    if scanner == "nmcli":
        escaped = [(address.replace(":", "\\:"), 100 - int(100 * (-40 - dbm) / 60)) for address, dbm in heard]
        return "".join(f"{address}:{percent}:2412 MHz:home\n" for address, percent in escaped)
    if scanner == "iw":
        return "".join(f"BSS {address}(on wlan0)\n\tsignal: {dbm}.00 dBm\n\tSSID: home\n" for address, dbm in heard)
    if scanner == "netsh":
        return "SSID 1 : home\n" + "".join(
            f"  BSSID 1 : {name}\n    Signal : {2 * dbm + 200}%\n" for name, dbm in heard
        )
    return json.dumps([{"bssid": address, "rssi": dbm, "timestamp": 1} for address, dbm in heard])


def in_room(room, count, seed=0):
    return [printed("nmcli", row) for row in np.random.default_rng(seed).normal(ROOMS[room], 2, (count, 6))]


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    """Make a program the only one on the PATH. It prints each of some texts in turn, and then the last again."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("RADIOTREAD_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(wifi, "_PAUSE_S", 0)

    def install(scanner, *outputs, status=0):
        cases = "".join(f"{turn}) printf %s {shlex.quote(text)};;\n" for turn, text in enumerate(outputs[:-1]))
        (folder / "turn").write_text("0\n")
        (program := folder / PROGRAMS[scanner]).write_text(
            f'#!/bin/sh\necho "$*" >> {folder}/calls\n[ "$*" = dev ] && echo "  Interface wlan0" && exit\n'
            f"read turn < {folder}/turn; echo $((turn + 1)) > {folder}/turn\n"
            f"case $turn in\n{cases}*) printf %s {shlex.quote(outputs[-1])};;\nesac\nexit {status}\n"
        )
        program.chmod(0o755)
        return folder / "calls"

    return install


@pytest.mark.parametrize(
    ("scanner", "call"),
    [
        ("nmcli", "-t -f BSSID,SIGNAL,FREQ,SSID device wifi list --rescan yes"),
        ("iw", "dev wlan0 scan"),
        ("netsh", "wlan show networks mode=bssid"),
        ("termux", ""),
    ],
)
def test_each_scanner_gives_the_same_table(scanner, call, stand_in, run):
    calls = stand_in(scanner, printed(scanner, ROOMS["kitchen"]))
    Path("one.csv").write_text(run("scan --device laptop").out)
    scans = read("one.csv")
    assert (scans.readings.dense(6).tolist(), scans.emitters.tolist()) == ([ROOMS["kitchen"]], APS)
    assert (scans.device[0], calls.read_text().splitlines()[-1]) == ("laptop", call)


def test_the_manual_s_three_commands_find_the_kitchen(stand_in, run, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/laptop.md").read_text()
    survey, fit, find = re.search(r"```console\n(.*?)```", page, re.DOTALL)[1].replace("radiotread ", "").splitlines()
    stand_in("nmcli", *in_room("kitchen", 20), *in_room("office", 20), *in_room("kitchen", 1, seed=1))
    monkeypatch.setattr(sys, "stdin", StringIO("\n\n"))
    assert "Go to office" in run(survey, "--interval", "0").err
    run(fit)
    assert re.fullmatch(r"You are in kitchen \(\d+%\)\n", run(find).out)
    assert json.loads(run(find, "--json").out)["room"] == "kitchen"


def test_a_table_grows_over_runs_and_keeps_its_labels(stand_in, run):
    stand_in("nmcli", *in_room("kitchen", 6))
    run("scan -o home.csv --interval 0 --count 2 --x-m -1.5 --y-m 2 --floor 1 --room", 'Ann\'s "den", east')
    Path("home.csv").write_text(Path("home.csv").read_text().rstrip())
    run("scan -o home.csv --room hall --count 1")
    scans = read("home.csv")
    assert scans.room.tolist() == ['Ann\'s "den", east'] * 2 + ["hall"]
    assert (scans.xy[0].tolist(), scans.floor[0], scans.labelled.tolist()) == ([-1.5, 2], 1, [True, True, False])
    run("scan -o degrees.csv --lat 49.5 --lon 11.25 --count 1")
    assert read("degrees.csv").frame.lat == pytest.approx(49.5)


def test_a_cached_list_and_a_network_that_opts_out_are_not_kept(stand_in, run):
    stand_in("nmcli", printed("nmcli", ROOMS["office"]).replace("home", "home_nomap", 1))
    assert "2 x scan in which the system gave its last list again" in run("scan -o a.csv --count 3 --interval 0").err
    assert (len(scans := read("a.csv")), scans.emitters.tolist()) == (1, APS[1:])


def test_a_position_on_a_map(stand_in, run, site):
    scan = site.test[:1]
    heard = zip(scan.emitters[scan.readings.emitter], scan.readings.rss_dbm, strict=True)
    stand_in("iw", "".join(f"BSS {name}(on wlan0)\n\tsignal: {dbm} dBm\n" for name, dbm in heard))
    x_m, y_m = re.search(r"x (\S+) m, y (\S+) m on floor \d, within", run("scan --map site.radiomap").out).groups()
    assert np.hypot(*(scan.xy[0] - [float(x_m), float(y_m)])) < 15


@pytest.mark.parametrize(
    ("scanner", "said", "status", "remedy"),
    [
        ("iw", "command failed: Operation not permitted (-1)", 255, "sudo"),
        ("iw", "command failed: Device or resource busy (-16)", 240, "busy"),
        ("nmcli", "Error: NetworkManager is not running.", 8, "--scanner iw"),
        ("nmcli", "", 0, "check that Wi-Fi is on"),
        ("netsh", "Standortberechtigung:\nstart ms-settings:privacy-location", 0, "Let desktop apps"),
        ("termux", '{"API_ERROR": "Location needs to be enabled"}', 0, "turn on the phone's location"),
        (None, "", 0, "install NetworkManager or iw"),
    ],
)
def test_what_is_missing_gets_one_line_with_the_remedy(scanner, said, status, remedy, stand_in, run):
    if scanner:
        stand_in(scanner, said, status=status)
    [line] = run("scan -o none.csv", status=1).err.splitlines()
    assert remedy in line and not Path("none.csv").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-o survey.csv", "other columns"),
        ("-o scans.parquet", "end its name with .csv"),
        ("--x-m 1", "--x-m and --y-m"),
        ("--floor 2 --room hall", "--floor goes with a place"),
        ("--no-wifi", "add --bluetooth"),
        ("--scanner iw", "iw is not on the PATH"),
        ("--server file:///tmp", "takes an address"),
    ],
)
def test_mistakes_are_refused_before_any_scan(line, cause, stand_in, run):
    calls = stand_in("nmcli", "")
    assert cause in run(f"scan {line}", status=1).err and not calls.exists()


def test_bluetooth_packets_are_averaged_into_the_scan(stand_in, run, monkeypatch):
    async def start(scanner):
        for dbm in -60, -127, -63:
            scanner.callback(SimpleNamespace(address="C0:00:00:00:00:01"), SimpleNamespace(rssi=dbm))

    async def stop(*_):
        pass

    def scanner(callback, **_):
        return type("Scanner", (), {"callback": staticmethod(callback), "__aenter__": start, "__aexit__": stop})()

    monkeypatch.setattr(bleak, "BleakScanner", scanner)
    stand_in("nmcli", printed("nmcli", [-52]))
    assert json.loads(run("scan --bluetooth --interval 0 --json").out)["readings"] == [
        {"emitter": APS[0], "rss_dbm": -52, "radio": "wifi"},
        {"emitter": "c0:00:00:00:00:01", "rss_dbm": -61.5, "radio": "bluetooth"},
    ]


def test_bluetooth_that_is_missing_gets_the_remedy(run, monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    if sys.platform == "linux":
        assert "bluez is installed" in run("scan --no-wifi --bluetooth", status=1).err

    def switched_off(*_, **__):
        raise BleakBluetoothNotAvailableError("off", BleakBluetoothNotAvailableReason.POWERED_OFF)

    monkeypatch.setattr(bleak, "BleakScanner", switched_off)
    assert "turn Bluetooth on" in run("scan --no-wifi --bluetooth", status=1).err
    monkeypatch.setitem(sys.modules, "bleak", None)
    assert "bluetooth extra" in run("scan --no-wifi --bluetooth", status=1).err


def test_scans_wait_for_the_server_and_reach_it_once(stand_in, run, monkeypatch, tmp_path):
    stand_in("nmcli", *in_room("kitchen", 9))
    with ExitStack() as stack:
        # The port is held meanwhile, so that nothing else can answer on it.
        held = stack.enter_context(socket.socket())
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{(port := held.getsockname()[1])}"
        scan = f"scan --server {url} --interval 0 --device laptop"
        assert "3 wait in" in run(f"{scan} --room kitchen --count 3").err
        assert len(read(tmp_path / "config")) == 3
        held.close()
        command = ["serve", "--data", "data", "--map", "site.radiomap", "--port", str(port), "--update-after", "0"]
        server = subprocess.Popen([sys.executable, "-m", "radiotread.cli", *command], stderr=subprocess.PIPE)
        stack.enter_context(server)
        stack.callback(server.kill)
        assert server.stderr.readline().startswith(b"Serving")
        with monkeypatch.context() as patch:
            patch.setenv("RADIOTREAD_TOKEN", "a-wrong-token")
            assert "check RADIOTREAD_TOKEN" in run(f"{scan} --count 0", status=1).err
        result = run(scan)
        assert "Sent 4 scans" in result.err and result.out.startswith(("No fix", "You are"))
        assert "refused a scan" in run(f"{scan} --count 1 --room", "x" * 300, status=1).err
        assert "Sent 0 scans" in run(f"{scan} --count 0").err
        export = httpx.get(f"{url}/v1/venues/default/scans", headers={"Authorization": f"Bearer {TOKEN}"})
    assert [json.loads(line).get("room") or "" for line in export.text.splitlines()] == ["kitchen"] * 3 + [""]


def test_a_page_that_answers_in_the_server_s_place_gets_no_token_and_loses_no_scan(stand_in, run):
    tokens = []

    class Portal(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(302)
            self.send_header("Location", "/login")
            self.end_headers()

        def do_GET(self):
            tokens.append(self.headers["Authorization"])
            self.send_response(200)
            self.end_headers()

    stand_in("nmcli", *in_room("office", 1))
    with HTTPServer(("127.0.0.1", 0), Portal) as portal:
        threading.Thread(target=portal.serve_forever, args=[0.02]).start()
        try:
            assert "1 wait in" in run(f"scan --server http://127.0.0.1:{portal.server_port}").err
        finally:
            portal.shutdown()
    assert set(tokens) == {None}
