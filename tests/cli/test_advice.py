"""Whoever does what a refusal says gets the clean file's result."""

import io
import json
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

from radiotread import RadioMap, formats

A, B = "aa:00:00:00:00:01", "aa:00:00:00:00:02"
WIDE = f"time_ms,x,y,floor,{A},{B}\n1000,1,2,0,-52,-70\n3000,7,2,1,-64,-58\n"
LONG = f"time_ms,x,y,floor,mac,rssi\n1000,1,2,0,{A},-52\n1000,1,2,0,{B},-70\n3000,7,2,1,{A},-64\n3000,7,2,1,{B},-58\n"
DEGREES = LONG.replace("x,y", "lon,lat").replace(",1,2,", ",120.50001,30.25,").replace(",7,2,", ",120.50007,30.25,")
DATED = LONG.replace("time_ms", "time").replace("1000", "2024-02-01 10:00").replace("3000", "2024-02-01 10:01")
UNPLACED = f"time_ms,mac,rssi\n1000,{A},-52\n1000,{B},-70\n3000,{A},-64\n3000,{B},-58\n"
GATEWAYS = "time_ms,gateway,mac,rssi\n" + "".join(f"{t},g{g},{A},-{50 + g}\n" for t in (0, 7000) for g in (1, 2))
MANY = "x,y,ap1,ap2\n" + "".join(f"{i},0,-{50 + i},{{0}}\n" for i in range(30))
TRACE = f"#\tFloorName:{{}}\n1000\tTYPE_WAYPOINT\t1\t1\n1000\tTYPE_WIFI\tn\t{A}\t-50\t2412\t1000\n"


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for number, line in enumerate(text.splitlines()):
                sheet.write_row(number, 0, line.split(","))
    return data.getvalue()


def nested(emitter, strength):
    scans = [(1000, 1, 0, -52, -70), (3000, 7, 1, -64, -58)]
    return json.dumps(
        [
            {
                "time_ms": t,
                "x": x,
                "y": 2,
                "floor": floor,
                "seen": [{emitter: A, strength: a}, {emitter: B, strength: b}],
            }
            for t, x, floor, a, b in scans
        ]
    )


# The file, the clean one, which of the message's pieces of advice fits, and what goes in the place of its capitals.
OPTIONS = {
    "unknown headers": (edited(LONG, "mac,rssi", "Sender,Pegel"), LONG, 0, "Sender", "Pegel"),
    "unknown y": (edited(LONG, ",y,", ",Nord,"), LONG, 0, "Nord"),
    "positive, long": (edited(LONG, ",-", ","), LONG, 0),
    "positive, wide": (edited(WIDE, ",-", ","), WIDE, 0),
    "positive, wide, any names": (
        edited(WIDE, ",-", ",", A, "RSSI A", B, "RSSI B"),
        edited(WIDE, A, "RSSI A", B, "RSSI B"),
        0,
    ),
    "positive, no names": (edited(WIDE, ",-", ",", A, "hall", B, "den"), edited(WIDE, A, "hall", B, "den"), 0),
    "a mark for not heard": (MANY.format(-95), MANY.format(""), 0),
    "a steady weak reading": (MANY.format(-95), None, 1),
    "degrees as x and y": (edited(DEGREES, "lon,lat", "X (m),y"), DEGREES, 0),
    "swapped degrees": (edited(DEGREES, "lon,lat", "lat,lon"), DEGREES, 0),
    "metres as degrees": (
        edited(LONG, "x,y", "lon,lat") + f"5000,30,9,1,{A},-70\n",
        LONG + f"5000,30,9,1,{A},-70\n",
        1,
    ),
    "heights": (edited(LONG, "floor", "z", ",2,0,", ",2,1.2,", ",2,1,", ",2,9.1,"), LONG, 0, "5"),
    "a floor's name": (edited(LONG, ",2,1,", ",2,Mezzanine east,"), LONG, 0, "1"),
    "G and 1F": (edited(LONG, ",2,0,", ",2,G,", ",2,1,", ",2,1F,"), LONG, 0, "1"),
    "a trace's floor": (TRACE.format("LM"), TRACE.format("1"), 0, "1"),
    "a time's unit": (edited(LONG, "time_ms", "time", "1000", "1", "3000", "3"), LONG, 0),
    "seconds as ms": (edited(LONG, "000,", "700000000,"), edited(LONG, "000,", "700000000000,"), 0),
    "day first": (edited(DATED, "2024-02-01", "01/02/2024"), DATED, 0),
    "month first": (edited(DATED, "2024-02-01", "02/01/2024"), DATED, 1),
    "an odd date": (edited(DATED, "2024-02-01 ", "2024_032_"), DATED, 0, "%Y_%j_%H:%M"),
    "scans not told apart": (edited(UNPLACED, "time_ms", "Nr"), edited(UNPLACED, "time_ms", "scan"), 0, "Nr"),
    "ids that repeat": ("sample," + edited(LONG, "\n1", "\na,1", "\n3", "\na,3"), LONG, 0),
    "another radio": (edited(LONG, "\n", ",uwb\n", "rssi,uwb", "rssi,radio"), LONG, 0),
    "two sheets": (workbook(**{"Day 1": LONG, "Day 2": edited(LONG, "-5", "-4")}), LONG, 0),
    "UTF-16 without its mark": (LONG.encode("utf-16-le"), LONG, 0),
    "nested under other names": (nested("sender", "pegel"), LONG, 0, "sender", "pegel"),
    "nested without an emitter": (nested("sender", "rssi"), LONG, 0, "sender"),
    "receivers' own places": (
        edited(GATEWAYS, "rssi", "rssi,x,y", "-51", "-51,0,0", "-52", "-52,5,0"),
        GATEWAYS,
        0,
    ),
}

# The file, the words of its advice, and the file once that is done.
EDITS = {
    "no header": (LONG.partition("\n")[2], "add a line that names the columns", LONG),
    "numbers alone": ("0,0,0\n5000080163891,5000030736986,5000021671574\n", "add a line", WIDE),
    "a comma in a cell": (edited(LONG, f"{A},", "a,b,"), "quote cells that hold ','", edited(LONG, f"{A},", '"a,b",')),
    "thousands or not": (edited(LONG, ",7,", ',"7,000",'), "save numbers with a decimal point", LONG),
    "a header twice": (edited(LONG, "floor", "x"), "rename one", edited(LONG, "floor", "x2")),
    "a rounded address": (edited(LONG, A, "1.23E+11"), "emitter column as text", edited(LONG, A, "123000000001")),
    "rounded times": (
        edited(LONG, "1000", "1.7E+12"),
        "in full",
        edited(LONG, "1000", "1700000000123", "3000", "1700000002123"),
    ),
    "no first id": (f"scan,mac,rssi\n,{A},-50\n2,{A},-51\n", "fill it in", f"scan,mac,rssi\n1,{A},-50\n2,{A},-51\n"),
    "nmcli's fields": (f"{A}:57:61:a\n{B}:30:99:b\n", "-f BSSID,SIGNAL,FREQ,SSID", f"{A}:57:2412 MHz:a\n"),
}


def saved(content, name="input"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def advised(message, choice=0, *blanks):
    """The words to add to the command line."""
    word = r"""(?:'[^']*'|[^\s',;])+"""
    pieces = re.findall(rf"use ((?:--[\w-]+ {word} ?)+)", message)
    blanks = iter(blanks)
    words = [re.sub(r"\b(HEADER|METRES|N|PATTERN)$", lambda _: next(blanks), w) for w in shlex.split(pieces[choice])]
    assert next(blanks, None) is None
    return words


def known(scans):
    fields = scans.emitters, scans.time_ms, scans.xy.round(3), scans.floor, scans.readings.dense(len(scans.emitters))
    return repr([field.tolist() for field in fields])


@pytest.fixture
def read_by(run, monkeypatch):
    """The scans that `inspect` reads under some options."""

    def read_by(*words):
        found, explain = [], formats.explain
        with monkeypatch.context() as patch:
            patch.setattr(formats, "explain", lambda *a, **k: found.append(formats.read(*a, **k)) or explain(*a, **k))
            run("inspect", *words)
        return found[0]

    return read_by


@pytest.mark.parametrize("case", OPTIONS)
def test_an_option_that_is_advised_works(case, run, read_by):
    content, clean, *answers = OPTIONS[case]
    message = run("inspect", saved(content), status=1).err.splitlines()[-1]
    assert not re.search(r"set \w+ to|columns option", message)
    scans = read_by("input", *advised(message, *answers))
    if clean:
        assert known(scans) == known(formats.read(saved(clean, "clean")))
    else:
        assert (scans.readings.rss_dbm == -95).sum() == 30


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_that_is_advised_works(case, run, read_by):
    before, advice, after = EDITS[case]
    assert advice in run("inspect", saved(before), status=1).err
    assert read_by(saved(after)).readings.counts.all()


def test_an_archive_is_read_once_it_is_unpacked(run, read_by):
    with zipfile.ZipFile("survey.zip", "w") as archive:
        archive.writestr("survey.csv", LONG)
    assert "unpack it" in run("inspect survey.zip", status=1).err
    zipfile.ZipFile("survey.zip").extractall("unpacked")
    assert len(read_by("unpacked")) == 2


def test_another_encoding(run, read_by):
    saved(f"room,{A}\nШтиль,-50\n".encode("cp1251"))
    assert "--encoding utf-8, cp1251" in run("inspect input --encoding utf-8", status=1).err
    assert read_by("input", "--encoding", "windows-1251").room.tolist() == ["Штиль"]


def test_a_file_for_each_room(run):
    rng = np.random.default_rng(0)
    Path("rooms").mkdir()
    for room, levels in {"den": (-40, -70), "hall": (-70, -45), "hall (1)": (-69, -45)}.items():
        rows = [
            f"{t * 5000},{name}:,{rng.normal(dbm, 2):.0f}\n"
            for t in range(12)
            for name, dbm in zip((A, B), levels, strict=True)
        ]
        saved("time_ms,bssid,rssi\n" + "".join(rows), f"rooms/{room}.csv")
    run("fit rooms -o home.radiomap", *advised(run("fit rooms -o home.radiomap", status=1).err))
    samples = RadioMap.load("home.radiomap").samples.scans
    assert (set(samples.room), samples.emitters.tolist()) == ({"den", "hall"}, [A, B])


@pytest.mark.parametrize("header", ["id", "Kennung"])
def test_a_column_that_only_the_venue_has(header, run, site):
    emitter = site.survey.emitters[0]
    saved(f"{header},x,y\n{emitter},3,4\n", "anchors.csv")
    fit = "fit survey.csv --venue anchors.csv --method wknn -o new.radiomap"
    words = ["--column", "emitter=id"] if header == "id" else advised(run(fit, status=1).err, 0, header)
    for more in [words, []][: 1 + (header == "id")]:
        run(fit, *more)
        assert RadioMap.load("new.radiomap").venue.floor(0).anchors[emitter].tolist() == [3, 4]
    assert "no table has" in run(fit, *words, "--column", "floor=Etage", status=1).err


COMPANIONS = {
    "times": (
        edited(UNPLACED, "time_ms", "scan,Zeit", "1000", "1,1700000001000", "3000", "2,1700000003000"),
        "",
        "",
        0,
        "Zeit",
    ),
    "waypoints": (UNPLACED, "--waypoints", "time_ms,Ost,Nord\n0,0,0\n4000,4,0\n", 0, "Ost", "Nord"),
    "radians": (UNPLACED, "--motion", "time_ms,speed,heading\n0,1,1.57\n", 0),
    "degrees": (UNPLACED, "--motion", "time_ms,speed,heading\n0,1,1.57\n", 1),
    "a heading's column": (UNPLACED, "--motion", "time_ms,speed,Kurs\n0,1,90\n", 0, "Kurs"),
}


@pytest.mark.parametrize("case", COMPANIONS)
def test_advice_on_walks_and_their_companions(case, run):
    walk, option, companion, *answers = COMPANIONS[case]
    command = f"track site.radiomap {saved(walk)} {option and option + ' ' + saved(companion, 'beside')}"
    assert len(run(command, *advised(run(command, status=1).err, *answers)).out.splitlines()) > 2


def plan(*properties, **more):
    square = {"type": "Polygon", "coordinates": [[[0, 0], [300, 0], [300, 200], [0, 0]]]}
    features = [{"type": "Feature", "properties": own, "geometry": square} for own in properties]
    return json.dumps({"type": "FeatureCollection", "features": features, **more})


TIMED = "time_ms,x,y\n0,0,0\n4000,4,0\n"
TWO_WALKS = edited(UNPLACED, "time_ms", "walk,time_ms", "1000", "v,1000", "3000", "w,3000")
# The command, the words of its advice, and the second file before and after.
BESIDE = {
    "metres": ("inspect --venue", 'add "units": "m"', plan({"name": "a"}), plan({"name": "a"}, units="m")),
    "a kind": ("inspect --venue", 'set its "kind"', plan({}, units="m"), plan({"kind": "walkable"}, units="m")),
    "floors": (
        "inspect --venue",
        "give each one",
        plan({"name": "a", "floor": 1}, {"name": "b"}, units="m"),
        plan({"name": "a", "floor": 1}, {"name": "b", "floor": 0}, units="m"),
    ),
    "markers": ("track site.radiomap one --waypoints", "or add times", "x,y\n0,0\n4,0\n", TIMED),
    "clocks": ("track site.radiomap one --waypoints", "use one clock", "time,x,y\n1700000000,0,0\n", TIMED),
    "whose": ("track site.radiomap two --waypoints", "add a walk_id column", TIMED, "walk_id,time_ms,x,y\nv,0,0,0\n"),
    "g": (
        "track site.radiomap one --motion",
        "in m/s²",
        "time_ms,ax,ay,az\n0,0,0,1\n",
        "time_ms,ax,ay,az\n0,0,0,9.8\n",
    ),
    "turns": (
        "track site.radiomap one --motion",
        "convert it",
        "time_ms,gx,gy,gz\n0,0,0,90\n",
        "time_ms,gx,gy,gz\n0,0,0,1.57\n",
    ),
    "pascals": (
        "track site.radiomap one --motion",
        "in hPa",
        "time_ms,pressure\n0,99000\n",
        "time_ms,pressure\n0,990\n",
    ),
}


@pytest.mark.parametrize("case", BESIDE)
def test_an_edit_that_is_advised_for_a_venue_or_a_companion_works(case, run):
    command, advice, before, after = BESIDE[case]
    saved(UNPLACED, "one"), saved(TWO_WALKS, "two")
    assert advice in run(command, saved(before), status=1).err
    assert run(command, saved(after)).out


def test_what_a_reader_warns_of_is_said_once(run):
    empty = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [[]]}}
    saved(json.dumps({"type": "FeatureCollection", "features": [empty]}), "plan.geojson")
    said = run("fit survey.csv --venue plan.geojson --column floor=floor --method wknn -o new.radiomap").err
    assert said.count("1 x feature without a geometry") == 1
    assert "1 x feature without a geometry" in run("inspect --venue plan.geojson").out


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_write_that_fails_gives_one_line(suffix):
    script = (
        "import resource, signal; from radiotread.cli import main; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); main()"
    )
    command = [sys.executable, "-B", "-c", script, "locate", "site.radiomap", "test.csv", "-o", f"fixes.{suffix}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert re.fullmatch(rf"radiotread: cannot write fixes.{suffix}: .*too large.*", result.stderr.splitlines()[-1])
    assert not list(Path().glob("*fixes*"))
