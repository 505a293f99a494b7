"""Reading speed, against polars alone for tables and against a plain Python parser for traces.

uv run benchmarks/reading.py [--table FILE.csv ...] [--traces FOLDER]

Without a table, it writes a long one of two million readings.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from radiotread.formats import read, read_walks

SENSORS = {"TYPE_ACCELEROMETER", "TYPE_GYROSCOPE", "TYPE_MAGNETIC_FIELD", "TYPE_ROTATION_VECTOR"}


def write_long_table(path, scans=20_000, heard=100, emitters=5_000):
    rng = np.random.default_rng(0)
    scan = np.arange(scans).repeat(heard)
    emitter = (rng.integers(emitters, size=scans)[scan] + np.tile(np.arange(heard), scans)) % emitters
    x_m, y_m = rng.uniform(0, 300, (2, scans))
    table = {
        "scan_id": scan,
        "emitter": pl.Series([rng.bytes(6).hex(":") for _ in range(emitters)])[emitter],
        "rss_dbm": rng.integers(-95, -35, len(scan)),
        "age_ms": rng.integers(30_000, size=len(scan)),
        "time_ms": 1_700_000_000_000 + 2000 * scan,
        "device": "phone",
        "walk_id": pl.Series([f"walk{i}" for i in range(scans // 50)])[scan // 50],
        "x_m": x_m[scan],
        "y_m": y_m[scan],
        "floor": scan // 5000,
    }
    pl.DataFrame(table).write_csv(path)
    return path


def parse_plainly(folder):
    """The records that `read_walks` uses, as arrays and lists, with no cleaning and no gathering into scans."""
    walks = []
    for path in sorted(folder.rglob("*.txt")):
        numbers, radios = defaultdict(list), []
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                if line.startswith("#"):
                    continue
                f = line.rstrip("\n").split("\t")
                if f[1] in SENSORS:
                    numbers[f[1]].append((int(f[0]), float(f[2]), float(f[3]), float(f[4])))
                elif f[1] == "TYPE_WIFI":
                    radios.append((int(f[0]), f[3], int(f[4]), int(f[6])))
                elif f[1] == "TYPE_BLUE":
                    radios.append((int(f[0]), f[3], int(f[4])))
                elif f[1] == "TYPE_BEACON":
                    radios.append((int(f[0]), f[8], int(f[6])))
                elif f[1] == "TYPE_WAYPOINT":
                    numbers[f[1]].append((int(f[0]), float(f[2]), float(f[3])))
        walks.append(({kind: np.array(rows) for kind, rows in numbers.items()}, radios))
    return walks


def best_seconds(jobs, rounds):
    """Each job's time by the clock, and of CPU. The jobs take turns, so that a busy moment costs each alike."""
    seconds = np.zeros((rounds, len(jobs), 2))
    for turn, job in np.ndindex(rounds, len(jobs)):
        start = time.perf_counter(), time.process_time()
        jobs[job]()
        seconds[turn, job] = np.subtract((time.perf_counter(), time.process_time()), start)
    return zip(("clock", "CPU"), seconds.min(0).T, strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", type=Path, action="append", help="a clean CSV file, long or wide")
    parser.add_argument("--traces", type=Path, help="a folder of Indoor Location Competition traces")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for path in options.table or [write_long_table(Path(scratch, "generated.csv"))]:
            for kind, (ours, alone) in best_seconds([partial(read, path), partial(pl.read_csv, path)], 9):
                print(f"{path.name}, {kind}: read {ours:.3f} s, polars {alone:.3f} s: {ours / alone:.2f}x as long")
    if folder := options.traces:
        for kind, (ours, plain) in best_seconds([partial(read_walks, folder), partial(parse_plainly, folder)], 5):
            print(f"{folder.name}, {kind}: read_walks {ours:.2f} s, plain {plain:.2f} s: {plain / ours:.2f}x as fast")


if __name__ == "__main__":
    main()
