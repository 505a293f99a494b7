"""Reading speed, against polars alone for a table and against a plain Python parser for traces."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from radiotread import read, read_walks
from timing.bars import Bar, at_least, at_most, compared, print_times
from timing.inputs import Inputs
from timing.measuring import Work, best

_SENSORS = {"TYPE_ACCELEROMETER", "TYPE_GYROSCOPE", "TYPE_MAGNETIC_FIELD", "TYPE_ROTATION_VECTOR"}
_RUNS = 5


def table(inputs: Inputs) -> None:
    _write_long_table(path := inputs.scratch / "long.csv", scans := inputs.scaled(20_000))
    what = f"Simulated: `read` of a long table of {scans:,} scans, against `polars.read_csv`"
    _print_race(what, partial(read, path), partial(pl.read_csv, path), at_most(1.5))


def traces(folder: Path) -> None:
    what = f"mall: `read_walks` of floor {folder.name}, against a plain parser"
    _print_race(what, partial(read_walks, folder), partial(_parse_plainly, folder), at_least(2))


def _print_race(what: str, work: Work, baseline: Work, bar: Bar) -> None:
    ours, theirs = best(work, _RUNS), best(baseline, _RUNS)
    _, by_cpu = compared(ours.cpu_seconds, theirs.cpu_seconds, bar)
    print_times(what, ours.seconds, theirs.seconds, bar, f", and {by_cpu:.2f}x in CPU time")


def _write_long_table(path: Path, scans: int, heard: int = 100, emitters: int = 5_000) -> None:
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
        "walk_id": pl.Series([f"walk{i // 50}" for i in range(scans)])[scan],
        "x_m": x_m[scan],
        "y_m": y_m[scan],
        "floor": scan // 5000,
    }
    pl.DataFrame(table).write_csv(path)


def _parse_plainly(folder: Path) -> list[tuple]:
    """The records that `read_walks` uses, as arrays and lists, with no cleaning and no gathering into scans."""
    walks = []
    for path in sorted(folder.rglob("*.txt")):
        numbers, radios = defaultdict(list), []
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                if line.startswith("#"):
                    continue
                f = line.rstrip("\n").split("\t")
                if f[1] in _SENSORS:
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
