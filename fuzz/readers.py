"""Feed one reader mutated files. Anything but a sound result or a one-line RadiotreadError is a finding.

uv run --with atheris fuzz/readers.py TARGET -max_total_time=60
"""

import re
import sys
import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import atheris
import numpy as np

with atheris.instrument_imports(include=["radiotread"]):
    import radiotread.formats.venues.sources  # noqa: F401 - imported late otherwise, and so not instrumented
    from radiotread.core import limits
    from radiotread.core.errors import RadiotreadError
    from radiotread.core.scans import Scans
    from radiotread.formats import read, read_batches, read_venue, read_walks

MAC, T = "aa:00:00:00:00:01", 1_600_000_000_000
SQUARE = '"geometry":{"type":"Polygon","coordinates":[[[0,0],[0.001,0],[0.001,0.001],[0,0]]]}'
AWKWARD = ["", "0", "-1", "1e308", "-1e39", "1e-320", "9" * 30, "NaN", "inf", "Infinity", "1,5", "1.234"]
AWKWARD += ["null", "true", "[]", "{}", "[[]]", "é", "\\ud800", "^a$", "*"]
WALK = "time_ms,ap1\n1000,-50\n3000,-60\n"


def check(scans):
    readings = scans.readings
    assert ((readings.rss_dbm < 0) & (readings.rss_dbm >= -127) & (readings.age_ms >= 0)).all()
    assert len(np.unique(readings.row * len(scans.emitters) + readings.emitter)) == len(readings.emitter)
    assert all(scans.emitters) and not np.isinf(scans.xy).any() and not np.isinf(scans.time_ms).any()


def scans(path):
    check(read(path))


def batches(path):
    """With batches of a few lines, whatever can be read whole is read the same."""

    def known(scans):
        labels = scans.scan_id, scans.time_ms, scans.device, scans.floor, scans.room, scans.labelled, scans.emitters
        return repr([part.tolist() for part in (*labels, scans.readings.dense(len(scans.emitters)))]), scans.skipped

    whole = read(path)
    with patch.object(limits, "BATCH_BYTES", 100):
        assert known(Scans.join(list(read_batches(path)))) == known(whole)


def walks(*sources, **companions):
    for walk in read_walks(*sources, **companions):
        check(walk.scans)
        assert (np.diff(walk.scans.time_ms) >= 0).all()
        assert all(np.isfinite(rows.values).all() for rows in (*vars(walk.motion).values(), walk.waypoints) if rows)


def companion(path):
    path.with_name("walk.csv").write_text(WALK)
    walks(path.with_name("walk.csv"), **{"motion" if b"speed" in path.read_bytes() else "waypoints": path})


def sensor_logger(path):
    path.with_name("Metadata.csv").write_text("platform\nios\n")
    for name in "Bluetooth.csv", "Gyroscope.csv":
        path.with_name(name).write_bytes(path.read_bytes())
    walks(path.parent)


# target: (what to run, the file's name, seeds)
TARGETS = {
    "table": (
        scans,
        "survey.csv",
        f"scan_id,time_ms,mac,rssi,age_ms,x,y,floor,radio,ssid\n1,{T},{MAC},-50,9,1.5,2,B1,ble,a\n1,{T},b,-60,,,,,wifi,\n",
        "Title\ndate;time;lat;lon;z;ap1;hall\n25/03/2024;10:00:01;49,46;11,11;3,7;-50;100\n",
        'time,device,mac,level\n2024-03-25 10:00:01,p,a,"-5,000.5"\n',
    ),
    "batches": (
        batches,
        "survey.csv",
        "scan_id,mac,rssi,age,x,y,floor\n" + "".join(f"{i // 2},a{i % 2},-50,9,{i // 2},0.50,1\n" for i in range(14)),
        "time_ms,mac,rssi,x,y\n" + "".join(f"{i // 2},a{i % 2},-50,{i // 2},0.50\n" for i in range(18)),
        "mac,rssi,x,y,room\n" + "".join(f"a{i % 3},-50,{i // 6},0.50,hall\n" for i in range(18)),
        "x;y;ap1;hall\n" + "".join(f"{i};0,5;-50;-60\n" for i in range(18)),
    ),
    "trace": (
        walks,
        "walk.txt",
        f"#\tFloorName:F1\n{T}\tTYPE_WAYPOINT\t1\t2\n{T}\tTYPE_ROTATION_VECTOR\t0\t0\t0.5\t3\n"
        f"{T}\tTYPE_WIFI\ta\t{MAC}\t-50\t2412\t{T}\n{T}\tTYPE_BLUE\t\t{MAC}\t-80\n{T}\tTYPE_BLUE\t\t{MAC}\t-70\n",
    ),
    "getsensordata": (
        walks,
        "walk.txt",
        f"% Model: a\nPOSI;0.0;1;49.46;11.11;0;0\nAHRS;0.1;5.1;0;0;0;0;0;0.5;3\nWIFI;1.0;6.0;a;{MAC};2412;-50\n"
        f"BLE4;1.2;iBeacon;{MAC};-80\nBLUE;1.3;a;{MAC};-70\n",
    ),
    "sensor-logger": (sensor_logger, "WiFi.csv", f"time,id,bssid,ssid,rssi,x,y,z\n{T}000000,a,{MAC},a,-50,0,0,1\n"),
    "dumps": (
        scans,
        "rss.txt",
        f'{{"t":{T},"d":"p","l":"hall","s":{{"wifi":{{"{MAC}":-50}}}}}}\n',
        '[{"scan_id":1,"mac":"a","rssi":-50}]',
        '{"wifi":{"a":{"rss_dbm":-50,"age_ms":1}},"x_m":1,"y_m":2,"floor":1}',
        f"{T} 35.1 33.3 181.5 {MAC} -65 0\n",
        "100,-50\n-60,100\n",
    ),
    "nested": (
        scans,
        "survey.json",
        f'{{"pose":{{"x":1,"y":2}},"t":{T},"aps":[{{"bssid":"{MAC}","rssi":-50,"timestamp":5,"frequency_mhz":1}}]}}\n',
        '{"device":"a","scans":[{"position":[1,2],"ble":{"a":-50},"wifi":[["b",-60]]}]}',
        "x,y,networks\n1,2,\"[{'mac': 'a', 'rssi': -50}]\"\n",
        f'[{{"sensor":"WiFi","time":"{T}000000","seconds_elapsed":"1","bssid":"a","level":"-60"}},'
        f'{{"sensor":"Annotation","time":"5"}},{{"sensor":"Metadata","platform":"ios","appVersion":"1.2"}}]',
    ),
    "gateways": (
        walks,
        "log.csv",
        f"time,receiver,mac,rssi,x,y\n{T},a,{MAC},-50,1,2\n{T + 9},b,{MAC},-60,1,2\n{T + 9000},a,c,-55,3,2\n",
        "gateway,tag,rssi,room\na,t,-50,hall\nb,t,-60,hall\n",
        f'1600000000.5 espresense/devices/t/hall {{"id":"t","rssi":-50}}\n'
        f'{{"tst":{T},"topic":"a/b/BTtoMQTT","payload":"{{}}"}}\n',
        f'{{"id":"{MAC}","rssi":-50,"time":{T}}}\n',
    ),
    "scanners": (
        scans,
        "scan.txt",
        f"BSS {MAC}(on wlan0)\n\tsignal: -51.00 dBm\n\tlast seen: 120 ms ago\n\tSSID: a\n",
        f"SSID 1 : a\n  BSSID 1 : {MAC}\n    Signal : 80%\n",
        MAC.replace(":", "\\:") + ":57:2412 MHz:a\n",
        f'[{{"bssid":"{MAC}","frequency_mhz":2412,"rssi":-55,"ssid":"a","timestamp":5}}]',
        f"MAC,SSID,AuthMode,FirstSeen,RSSI,CurrentLatitude,CurrentLongitude,Type\n"
        f"{MAC},a,,2026-10-14 17:46:10,-50,1,2,WIFI\n",
        f"LocalTime, GPSTime, BSSID, Power\n2026-10-14 17:46:10,0,a,{MAC},-60,,10.0,20.0,3,3,AP\n",
    ),
    "companion": (
        companion,
        "companion.csv",
        "time_ms,x,y,floor\n0,0,0,0\n4000,5,0,1\n",
        "time_ms,speed,heading,ax,ay,az,qx,qy,qz,qw\n0,1,90,0,0,9.8,0,0,0,1\n",
    ),
    "venue": (
        read_venue,
        "level.geojson",
        f'{{"type":"FeatureCollection","features":[{{"properties":{{"name":"a","floor":1}},{SQUARE}}}]}}',
        f'{{"type":"Feature","units":"m","properties":{{"kind":"walkable","image":"a"}},{SQUARE}}}',
        f'{{"type":"Feature","id":"a","feature_type":"level","properties":{{"ordinal":1}},{SQUARE}}}',
        f"mac,lat,lon,level\n{MAC},49.46,11.11,0\n",
    ),
}


def mutated(data, size, seed):
    """Half the time, swap a whole cell for an awkward one: random bytes seldom get past a parser to what follows it."""
    rng = np.random.default_rng(seed)
    cells = list(re.finditer(rb"[\w.+-]+", data))
    if not cells or rng.random() < 0.5:
        return atheris.Mutate(data, size)
    cell, other = (cells[i] for i in rng.integers(len(cells), size=2))
    new = other[0] if rng.random() < 0.3 else rng.choice(AWKWARD).encode()
    return (data[: cell.start()] + new + data[cell.end() :])[:size]


def main(target, *flags):
    run, name, *seeds = TARGETS[target]
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        for i, seed in enumerate(seeds):
            Path(corpus, str(i)).write_text(seed)

        def attempt(data):
            Path(scratch, name).write_bytes(data)
            try:
                run(Path(scratch, name))
            except RadiotreadError as refusal:
                assert "\n" not in str(refusal)

        atheris.Setup(
            [sys.argv[0], corpus, f"-artifact_prefix={tempfile.gettempdir()}/", *flags], attempt, custom_mutator=mutated
        )
        atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"name a target: {', '.join(TARGETS)}")
    main(*sys.argv[1:])
