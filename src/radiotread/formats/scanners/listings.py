"""The lists of networks that iw, iwlist, nmcli, netsh and Termux print."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import without_opt_outs
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.files import utf8
from radiotread.formats.scans.memory import record_scans
from radiotread.formats.scans.strengths import from_nmcli, from_percent
from radiotread.formats.tables.cells import as_number

NMCLI_FIELDS = "BSSID,SIGNAL,FREQ,SSID"
ADDRESS = r"(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}"
_ESCAPED_ADDRESS = ADDRESS.replace("}:", r"}\\:")
_CHANNELS = {*range(1, 15), *range(32, 101, 4)}  # those that could pass for a percentage
_HEAD = 16_384
_TERMUX_TEXTS = r'"(?:ssid|capabilities|operator_name|venue_name|channel_bandwidth_mhz)"'


class Network(NamedTuple):
    emitter: str
    rss_dbm: float
    age_ms: float = 0.0
    ssid: str = ""


def scanner_scan(output: str | bytes) -> Scans:
    r"""One scan, without a time, from what iw, iwlist, nmcli, netsh or termux-wifi-scaninfo printed.

    >>> scanner_scan(r"AA\:BB\:CC\:00\:00\:01:57:2412 MHz:home").readings.rss_dbm
    array([-66.], dtype=float32)
    """
    context = Context()
    text = output if isinstance(output, str) else utf8(output, context).decode()
    if (tool := tool_of(text)) is None:
        raise Unrecognised("it is not a list of networks from iw, iwlist, nmcli, netsh or termux-wifi-scaninfo")
    return without_opt_outs(record_scans([{"wifi": heard(networks(tool, text))}], context), context)


def read_listing(text: bytes, tool: str, context: Context) -> Scans:
    """A file may hold the output of many runs. A scan ends where an address comes round again."""
    context.note("format", f"output of {tool}: scans without times")
    runs: list[dict[str, Network]] = [{}]
    for network in networks(tool, text.decode()):
        if network is None or network.emitter.lower() in runs[-1]:
            runs.append({})
        if network is not None:
            runs[-1][network.emitter.lower()] = network
    return record_scans([{"wifi": heard(run.values())} for run in [*filter(None, runs)] or runs[:1]], context)


def tool_of(text: str) -> str | None:
    return next((tool for tool, (signature, _) in _TOOLS.items() if re.search(signature, text[:_HEAD])), None)


def networks(tool: str, text: str) -> list[Network | None]:
    """In the order printed, with None between two runs where the tool shows that."""
    return list(_TOOLS[tool][1](text))


def heard(listed: Iterable[Network | None]) -> dict[str, dict[str, Any]]:
    """As `from_records` takes them. Of an address that two adapters heard, the freshest and then the strongest."""
    ranked = sorted(filter(None, listed), key=lambda network: (-network.age_ms, network.rss_dbm))
    return {emitter: {"rss_dbm": dbm, "age_ms": age_ms, "ssid": ssid} for emitter, dbm, age_ms, ssid in ranked}


def _records(start: str, text: str) -> Iterator[tuple[str, str]]:
    """Each address that begins a record, and the text up to the next."""
    parts = re.split(start, text)
    return zip(parts[1::2], parts[2::2], strict=True)


def _field(pattern: str, record: str) -> str:
    return found[1].strip() if (found := re.search(pattern, record, re.MULTILINE)) else ""


def _strength(label: str, record: str) -> float:
    """Some Linux drivers give a share of 100 in place of dBm."""
    if share := _field(rf"{label}(\d{{1,3}})/100", record):
        return float(from_percent(int(share)))
    return as_number(_field(rf"{label}(-[\d.]+) dBm", record))


_IW, _IWLIST = rf"(?m)^BSS ({ADDRESS})", rf"(?m)^ *Cell \d+ - Address: ({ADDRESS})"


def _iw(text: str) -> Iterator[Network]:
    for address, record in _records(_IW, text):
        age_ms = float(_field(r"^[ \t]+last seen: (\d{1,12}) ms ago", record) or 0)
        yield Network(address, _strength(r"^[ \t]+signal: ", record), age_ms, _field(r"^[ \t]+SSID:(.*)", record))


def _iwlist(text: str) -> Iterator[Network]:
    for address, record in _records(_IWLIST, text):
        age_ms = float(_field(r"Last beacon: (\d{1,12})ms ago", record) or 0)
        yield Network(address, _strength("Signal level[=:]", record), age_ms, _field("ESSID:(.*)", record))


_NETSH = rf"(?m)^[ \t]+BSSID\w* \d+[^:\n]{{0,40}}: ({ADDRESS})"


def _netsh(text: str) -> Iterator[Network | None]:
    """Its labels are translated, so the strength is the first percentage after the address."""
    for number, ssid, section in zip(*[iter(re.split(r"(?m)^SSID (\d+)[^:\n]{0,40}:(.*)", text)[1:])] * 3, strict=True):
        if number == "1":
            yield None
        for address, record in _records(_NETSH, section):
            percent = re.sub(r"\D", "", _field(r": (%\d{1,3}|\d{1,3}\D?%)", record))
            yield Network(address, float(from_percent(as_number(percent))), ssid=ssid.strip())


def _nmcli(text: str) -> Iterator[Network]:
    """Terse output has no header, and its fields are the caller's choice, so SIGNAL is told by its values."""
    rows = []
    for line in text.splitlines():
        if found := re.search(_ESCAPED_ADDRESS, line) or re.search(ADDRESS, line):
            terse = "\\" in found[0] or line.startswith(":", found.end())
            before, after = (
                re.sub(r"\\.", "?", part).split(":") if terse else re.split(r"\s{2,}", part)
                for part in (line[: found.start()], line[found.end() :])
            )
            rows.append((found[0].replace("\\", ""), dict(enumerate([*before, *after], -len(before)))))
    signal = None
    for address, fields in rows:
        # Without a choice of fields, SIGNAL stands between RATE and BARS.
        percent = _field(r"bit/s\n(\d{1,3})\n[▂▄▆█_* ]*$", "\n".join(fields.values()))
        if not percent:
            signal = _signal_field([fields for _, fields in rows]) if signal is None else signal
            percent = fields.get(signal, "")
        ssid = next((field for field in fields.values() if field.strip().lower().endswith("_nomap")), "")
        yield Network(address, float(from_nmcli(as_number(percent))), ssid=ssid)


def _signal_field(rows: list[dict[int, str]]) -> int:
    whole = rows[:-1] if len(rows[-1]) < len(rows[0]) else rows  # the last line may be cut short
    values = {place: {as_number(row.get(place)) for row in whole} for place in rows[0]}
    places = [place for place, seen in values.items() if all(0 <= value <= 100 for value in seen)]
    # A channel looks like a percentage, and so may the name of a lone network.
    places = [place for place in places if not values[place] <= _CHANNELS] or places
    places = [place for place in places if place != max(values)] or places
    if len(places) != 1:
        raise RadiotreadError(f"cannot tell which field is the signal: run nmcli -t -f {NMCLI_FIELDS} device wifi list")
    return places[0]


def _termux(text: str) -> Iterator[Network | None]:
    """Each array is a scan. Android stamps each reading in microseconds since the phone started."""
    decoder, at, before = json.JSONDecoder(), 0, None
    while start := re.compile(r"[\[{]").search(text, at):
        try:
            listed, at = decoder.raw_decode(text, start.start())
            if isinstance(listed, dict):
                raise RadiotreadError(f"Termux could not scan ({listed['API_ERROR']!r}): turn on the phone's location")
            stamps = [as_number(row["timestamp"]) for row in listed]
            found = [(str(row["bssid"]), as_number(row["rssi"]), str(row.get("ssid"))) for row in listed]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise RadiotreadError("the output of termux-wifi-scaninfo is damaged or cut short") from None
        if stamps != before:  # Termux starts no scan, and prints the last one again
            yield None
            newest = max(stamps, default=0)
            for (address, dbm, ssid), stamp in zip(found, stamps, strict=True):
                yield Network(address, dbm, (newest - stamp) / 1000, ssid)
        before = stamps


_TOOLS: dict[str, tuple[str, Callable[[str], Iterable[Network | None]]]] = {
    "iw": (_IW, _iw),
    "iwlist": (_IWLIST, _iwlist),
    "netsh": (_NETSH, _netsh),
    "termux-wifi-scaninfo": (
        # Rows to which someone has added a label are a table.
        r'\A\s*(\{\s*"API_ERROR"|\[\s*\]\s*\Z|\[\s*\{(?=[^}]*"frequency_mhz")(?=[^}]*"timestamp")'
        rf'(\s*({_TERMUX_TEXTS}|"(bssid|rssi|timestamp|(center_)?frequency_mhz)")\s*:\s*("(\\.|[^"\\])*+"|[-\w.]++),?)++\s*\}})',
        _termux,
    ),
    "nmcli": (
        rf"\A\s*+([^\n]*:)?{_ESCAPED_ADDRESS}(:|\r?\n)|\A\s*+{ADDRESS}:\d{{1,3}}(:|\r?\n|\Z)"
        r"|\A(?=[^\n]*\bBSSID  )(?=[^\n]*\bSIGNAL\b)[A-Z -]+\r?\n",
        _nmcli,
    ),
}
