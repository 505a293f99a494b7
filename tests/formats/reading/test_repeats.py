import numpy as np
import pytest

from radiotread.core.scans import Scans
from radiotread.formats import read, read_batches, read_walks

T = 1_600_000_000_000
AGAIN = "scan that another file holds too"
LEVELS = np.random.default_rng(0).integers(-90, -40, (12, 3))


def trace():
    lines = ["#\tFloorName:F2\tModel:M1"]
    for second, levels in enumerate(LEVELS):
        t = T + 1000 * second
        lines += [f"{t}\tTYPE_WAYPOINT\t{second}\t0"] * (second % 4 == 0) + [f"{t}\tTYPE_ACCELEROMETER\t0\t0\t9.8\t3"]
        lines += [f"{t}\tTYPE_WIFI\tn\taa:00:00:00:00:0{i}\t{dbm}\t2412\t{t}" for i, dbm in enumerate(levels)]
    return "\n".join(lines) + "\n"


def log():
    lines = [
        f"WIFI;{second}.00{i};{second}.0;n;aa:00:00:00:00:0{i};2412;{dbm}\n"
        for second, levels in enumerate(LEVELS)
        for i, dbm in enumerate(levels)
    ]
    return "".join(lines)


def table(rows=range(12), first="time_ms", start=T, more=""):
    body = (f"{start + 1000 * row},{','.join(map(str, LEVELS[row]))}{more}\n" for row in rows)
    return f"{first},ap1,ap2,ap3{more and ',room'}\n" + "".join(body)


FILES = {"trace": trace(), "log": log(), "table": table(), "untimed": table(first="scan_id")}


@pytest.mark.parametrize("kind", FILES)
def test_a_copy_or_a_cut_file_adds_nothing(kind, saved, summary, tmp_path):
    text = FILES[kind]
    whole = summary(read(saved(text, "walk.txt")))
    for end in [*range(len(text) // 3, len(text), 37), len(text)]:
        cut = len(read(saved(text[:end], "walk (1).txt")))
        scans = read(tmp_path)
        assert (summary(scans), scans.skipped) == (whole, {AGAIN: cut})
    assert summary(Scans.join(list(read_batches(tmp_path)))) == whole


def test_the_whole_walk_is_kept_with_all_its_motion(saved):
    (walk,) = read_walks(saved(trace()[:1500], "a.txt"), saved(trace(), "b.txt"))
    assert (walk.walk_id, len(walk.motion.acceleration), len(walk.waypoints)) == ("b", 12, 3)


def test_exports_that_overlap(saved):
    scans = read(saved(table(range(7)), "a.csv"), saved(table(range(5, 12)), "b.csv"))
    assert (sorted((scans.time_ms - T) / 1000), scans.skipped) == (list(range(12)), {AGAIN: 2})


def test_no_label_is_lost(saved):
    plain, hall, den = (saved(table(more=more), f"{i}.csv") for i, more in enumerate(["", ",hall", ",den"]))
    assert read(plain, hall).room.tolist() == ["hall"] * 12
    assert len(read(hall, den)) == 24


def test_few_readings_on_clocks_of_their_own_may_agree_by_chance(saved):
    other = "time_ms,ap1,ap2,ap3\n" + table([0], start=0).split("\n")[1] + "\n1000,-41,,\n2000,-42,,\n"
    assert len(read(saved(table(start=0), "a.csv"), saved(other, "b.csv"))) == 15
