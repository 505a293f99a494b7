"""`radiotread scan`."""

import itertools
import math
import os
import socket
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, get_app_dir

from radiotread.cli import console
from radiotread.cli.outputs import check_outputs
from radiotread.core.errors import RadiotreadError

if TYPE_CHECKING:
    from radiotread.core.scans import Scans
    from radiotread.scanning.outbox import Outbox
    from radiotread.scanning.radios import Radios

_SCANS_A_LABEL = 20
_CACHED, _SILENT = "the system gave its last list again", "nothing was heard"


class Scanner(StrEnum):
    nmcli = "nmcli"
    iw = "iw"
    netsh = "netsh"
    corewlan = "corewlan"
    termux = "termux"


def scan(
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Add the scans to a .csv.")] = None,
    room: Annotated[
        list[str] | None, Option(metavar="NAME", help="The room you are in. Repeat it to be led from room to room.")
    ] = None,
    x_m: Annotated[float | None, Option(metavar="METRES", help="The place you are at, with --y-m.")] = None,
    y_m: Annotated[float | None, Option(metavar="METRES")] = None,
    lat: Annotated[float | None, Option(min=-90, max=90, metavar="DEGREES", help="Or the place, with --lon.")] = None,
    lon: Annotated[float | None, Option(min=-180, max=180, metavar="DEGREES")] = None,
    floor: Annotated[int, Option(min=-999, max=999, metavar="N", help="The floor of that place.")] = 0,
    map_path: Annotated[Path | None, Option("--map", metavar="MAP", help="Say where you are on this map.")] = None,
    server: Annotated[str | None, Option(metavar="URL", help="Send the scans, with RADIOTREAD_TOKEN.")] = None,
    venue: Annotated[str, Option(metavar="NAME", help="The server's venue.")] = "default",
    device: Annotated[
        str | None, Option(metavar="NAME", help="This computer's name; its host name by default.")
    ] = None,
    count: Annotated[
        int | None, Option(min=0, metavar="N", help=f"How many scans: {_SCANS_A_LABEL} for each label, or else 1.")
    ] = None,
    follow: Annotated[bool, Option("--follow", help="Go on until Ctrl-C.")] = False,
    interval: Annotated[float, Option(min=0, max=86_400, metavar="SECONDS", help="The least time for a scan.")] = 3,
    wifi: Annotated[bool, Option(help="Scan Wi-Fi.")] = True,
    bluetooth: Annotated[bool, Option("--bluetooth", help="Listen for Bluetooth beacons too.")] = False,
    scanner: Annotated[Scanner | None, Option(help="How to scan Wi-Fi; the first that is there by default.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each fix, or else each scan.")] = False,
) -> None:
    """Scan with this computer's radios: to a table, to a server, or to see where you are."""
    import radiotread
    from radiotread.scanning import survey
    from radiotread.scanning.outbox import Outbox
    from radiotread.scanning.radios import Radios
    from radiotread.scanning.wifi import scanner as wifi_scanner

    labels = _labels(room or [], {"x_m": x_m, "y_m": y_m, "lat": lat, "lon": lon}, floor)
    if not (wifi or bluetooth):
        raise RadiotreadError("--no-wifi leaves nothing to scan: add --bluetooth")
    if follow and (count is not None or len(labels) > 1):
        raise RadiotreadError("--follow never ends: leave out --count, and give one --room at most")
    check_outputs(output, inputs=[map_path])
    table = output and survey.Survey(output)
    radio_map = map_path and radiotread.RadioMap.load(map_path)
    token = os.environ.get("RADIOTREAD_TOKEN", "").strip()
    sender = _Sender(Outbox(server, venue, token, Path(get_app_dir("radiotread"), "outbox"))) if server else None
    rounds = None if follow else count if count is not None else _SCANS_A_LABEL if labels[0] else 1
    radios = Radios(wifi_scanner(scanner) if wifi and rounds != 0 else None, bluetooth, interval)

    made, left_out = 0, Counter[str]()
    with suppress(KeyboardInterrupt):
        for scans in _scans(radios, labels, device or socket.gethostname(), rounds, left_out):
            if table:
                table.add(scans)
            fix = sender and sender.send(scans, track=not labels[0])
            if radio_map:
                fix = radiotread.locate(radio_map, scans).to_polars().row(0, named=True)
            if fix:
                console.print_json(fix) if as_json else print(console.printable(_sentence(fix)))
            elif as_json and not (table or sender):
                console.print_json(survey.as_sent(scans))
            elif not (table or sender):
                console.print_text([survey.HEADER * (not made), survey.csv_rows(scans)])
            sys.stdout.flush()
            made += 1
    if made:
        console.say_left_out({f"scan in which {reason}": times for reason, times in left_out.items()})
    if table and made:
        console.say(f"Added {made:,} scans to {output}")
    if sender:
        sender.finish()
    if left_out[_SILENT] and not made:
        raise RadiotreadError(f"{_SILENT}: check that {'Wi-Fi' if wifi else 'Bluetooth'} is on")


def _labels(rooms: list[str], place: dict[str, float | None], floor: int) -> list[dict[str, Any]]:
    """What to write on the scans of each stop."""
    given = {name: value for name, value in place.items() if value is not None}
    if list(given) not in ([], ["x_m", "y_m"], ["lat", "lon"]) or not all(map(math.isfinite, given.values())):
        raise RadiotreadError("a place is either --x-m and --y-m, or --lat and --lon")
    if (floor and not given) or (given and len(rooms) > 1):
        raise RadiotreadError("--floor goes with a place, and a place with one --room at most")
    if not all(map(str.strip, rooms)):
        raise RadiotreadError("--room needs a name")
    label = given | {"floor": floor} if given else {}
    return [{**label, "room": room} for room in rooms] or [label]


def _scans(
    radios: "Radios", labels: list[dict[str, Any]], device: str, rounds: int | None, left_out: Counter[str]
) -> Iterator["Scans"]:
    for label in labels:
        if len(labels) > 1:
            console.say(f"Go to {label['room']}, and press Enter")
            if not sys.stdin.readline():
                raise RadiotreadError("nobody pressed Enter: run this on a terminal, or once for each --room")
        for number in itertools.count(1) if rounds is None else range(1, rounds + 1):
            scans = radios.scan({"device": device, **label})
            heard = len(scans.emitters)
            reason = None if heard else _CACHED if radios.cached else _SILENT
            if label or (reason and rounds is None):
                console.say(f"Scan {number}{f' of {rounds}' if rounds else ''}: {reason or f'{heard} emitters'}")
            if reason:
                left_out[reason] += 1
            else:
                yield scans


class _Sender:
    """An outbox, and what the user is told about it."""

    def __init__(self, outbox: "Outbox") -> None:
        self._outbox, self._lost = outbox, False

    def send(self, scans: "Scans | None" = None, *, track: bool = False) -> dict[str, Any] | None:
        from radiotread.scanning.outbox import Unreachable

        if scans:
            self._outbox.keep(scans)
        try:
            fix, self._lost = self._outbox.send(track=track), False
        except Unreachable as error:
            if not self._lost:
                console.say(f"The server cannot be reached ({error}), so the scans are kept for later")
            fix, self._lost = None, True
        return fix

    def finish(self) -> None:
        self.send()
        console.say(f"Sent {self._outbox.sent:,} scans")
        if waiting := len(self._outbox.waiting):
            console.say(f"{waiting:,} wait in {self._outbox.folder}, and go with the next run or with --count 0")


def _sentence(fix: Mapping[str, Any]) -> str:
    if fix.get("reason"):
        return f"No fix: {fix['reason']}"
    room = f" in {fix['room']}" if fix.get("room") else ""
    if fix.get("x_m") is None:
        return f"You are{room} ({fix.get('room_probability') or 0:.0%})"
    place = (
        f"{fix['lat']:.6f}, {fix['lon']:.6f}"
        if fix.get("lat") is not None
        else f"x {fix['x_m']:.1f} m, y {fix['y_m']:.1f} m"
    )
    return f"You are{room} at {place} on floor {fix['floor']}, within {fix['radius_m']:.1f} m"
