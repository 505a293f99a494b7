"""The logs of WiGLE, Kismet and airodump-ng. They hear people's own devices too, which are left out."""

import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.arrays import Floats, Ints, codes, firsts
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import cleaned
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.recordings.assembly import DAMAGED
from radiotread.formats.scanners.listings import ADDRESS
from radiotread.formats.scans.described import described
from radiotread.formats.scans.reading_rows import heard_in
from radiotread.formats.tables.delimited import delimited
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

WIGLE = re.compile(rb'(?im)\A\W*WigleWifi-|^"?MAC"?[,;\t]"?SSID"?[,;\t]"?AuthMode"?[,;\t]"?FirstSeen')
AIRODUMP = re.compile(rb"(?im)^(?=.*\bBSSID\b)(?=.*\bPower\b)(?=.*\b(?:GPSTime|First time seen)\b)")
SQLITE = b"SQLite format 3\0"
_CLIENT = "reading of a client, and not of an access point"
_WIGLE_COLUMNS = {"time_ms": "FirstSeen", "lat": "CurrentLatitude", "lon": "CurrentLongitude"}
_RADIOS = {"WIFI": "wifi", "BT": "ble", "BLE": "ble"}
_AIRODUMP_COLUMNS = {"time_ms": "LocalTime", "rss_dbm": "Power"}
_NO_POWER = -1
# airodump-ng quotes no name, so a line's other fields are told by their shapes.
_FRAME = (
    rf"^(?<LocalTime>[^,]*),[^,]*,(?<ESSID>.*), *(?<BSSID>{ADDRESS}) *,(?<Power>[^,]*),[^,]*"
    r",(?<Latitude>[^,]*),(?<Longitude>[^,]*),[^,]*,[^,]*, *(?<Type>(?i:AP|Client))[\s,]*$"
)
_SUMMARY = rf"^(?<BSSID>{ADDRESS}) *(?:,[^,]*){{7}},(?<Power>[^,]*)(?:,[^,]*){{4}},(?<ESSID>.*),[^,]*$"


def read_wigle(text: bytes, context: Context) -> Scans:
    context.note("format", "WiGLE CSV")
    context.warn(
        "A WiGLE file makes a poor survey: it has a network again only when that gets louder or the phone has moved "
        "far, and its positions are the phone's own fixes"
    )
    table = delimited(text, context.plain(_WIGLE_COLUMNS, timed=True))
    table.require("emitter", "rss_dbm", *_WIGLE_COLUMNS, nameable=False)
    # Kismet leaves two cells out of its Wi-Fi rows, which moves the type up.
    types = [pl.col(name).cast(pl.String).str.strip_chars() for name in map(table.headed, ("type", "rcois")) if name]
    kind = pl.coalesce(*(cell.replace("", None) for cell in types), pl.lit("WIFI")).str.to_uppercase()
    cells = table.cells.with_columns(radio=kind.replace_strict(_RADIOS, default=None)).drop_nulls("radio")
    context.skip("reading of a cell tower, or of another radio", len(table) - len(cells))
    table = replace(table, cells=cells, headers=table.headers | {"radio": "Type"})
    model = found[1].decode().strip() if (found := re.search(rb"\bmodel=([^,;\t\r\n\"]*)", text[:1000])) else ""
    if model == "Kismet":  # whose time is when the network was first heard
        scans = _averaged(table, codes(table.numbers("lat"), table.numbers("lon")), np.full(len(table), np.nan))
    else:
        scans = _by_the_second(table)
    return replace(scans, device=np.full(len(scans), model, object))


def read_airodump(text: bytes, context: Context) -> Scans:
    body, _, clients = AIRODUMP.split(text, 1)[-1].partition(b"\nStation MAC")
    summary = b"gpstime" not in body[:300].lower()
    context.note(
        "format", "airodump-ng " + ("summary: one scan of averages" if summary else "log: local times, as UTC")
    )
    own = context.plain(_AIRODUMP_COLUMNS, timed=True)
    lines = pl.Series(body.decode().split("\n")[1:], dtype=pl.String).str.strip_chars()
    lines = lines.filter(lines.str.contains(r"\d"))
    rows = lines.str.extract_groups(_SUMMARY if summary else _FRAME).struct.unnest().drop_nulls("BSSID")
    if len(rows):
        context.skip(DAMAGED, len(lines) - len(rows))
    table = Table.of(rows, own) if len(rows) else delimited(body, own)  # as a spreadsheet saved it
    table.require("emitter", "rss_dbm", nameable=False)
    client = np.array([kind.lower() == "client" for kind in table.texts(table.headed("type") or "")], bool)
    context.skip(_CLIENT, client.sum() + len(re.findall(ADDRESS.encode() + rb".*", clients)))
    table = table[np.flatnonzero(~client)]
    power = pl.Series(table.numbers("rss_dbm")).replace(_NO_POWER, 0)
    table = replace(table, cells=table.cells.with_columns(rss_dbm=power))
    return _averaged(table, np.zeros(len(table), int), times_ms(table)) if summary else _by_the_second(table)


def read_kismet(data: bytes, context: Context) -> Scans:
    import sqlite3  # which every other read can do without

    context.note("format", "Kismet log: the frames of access points")
    frames = """
        SELECT sourcemac, signal, ts_sec, lat, lon, datasource,
            sourcemac IN (SELECT devmac FROM devices WHERE type = 'Wi-Fi AP')
        FROM packets WHERE phyname = 'IEEE802.11' LIMIT ?"""
    names = ("emitter", "rss_dbm", "time (s)", "lat", "lon", "device", "access_point")
    most = limits.cells() // 10 // len(names)
    try:
        with closing(sqlite3.connect(":memory:")) as log:
            log.deserialize(data)
            tables = {name for (name,) in log.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if not tables >= {"packets", "devices"}:
                raise Unrecognised("this SQLite file is not a Kismet log")
            rows = [dict(zip(names, row, strict=True)) for row in log.execute(frames, [most + 1])]
    except sqlite3.Error as error:
        raise Unrecognised(f"this SQLite file is damaged, or is not a Kismet log ({error})") from None
    limits.check(len(rows), most, "frames")
    points = [row for row in rows if row.pop("access_point")]
    context.skip(_CLIENT, len(rows) - len(points))
    if not points:
        raise Unrecognised("this Kismet log holds no frame of an access point")
    own = context.plain()
    return _by_the_second(Table.of_rows(points, own))


def _by_the_second(table: Table) -> Scans:
    """These tools stamp whole seconds."""
    time_ms = times_ms(table)
    return _averaged(table, codes(time_ms, table.texts("device")), time_ms)


def _averaged(table: Table, scan: Ints, time_ms: Floats) -> Scans:
    first = firsts(scan)
    packet = np.ones(len(table), bool)
    return cleaned(heard_in(table), scan, len(first), table.context, packet, **described(table[first], time_ms[first]))
