"""Maps from receivers' places, and from walks with one marked place each."""

from dataclasses import replace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.core.frames import Frame
from radiotread.core.walk import Series
from radiotread.server import packing
from radiotread.store import uploads, versions

BUILDING = simulation.Building.random(simulation.Layout(24, 12, 3), emitters_per_floor=8)
TEST = simulation.survey(BUILDING, 100, walkable=True, seed=9)


def unlabelled(scans, **changes):
    return replace(scans, xy=scans.xy * np.nan, room=np.full(len(scans), "", object), **changes)


def map_of(venue):
    return versions.unpacked(venue.get(f"/versions/{venue.ok('GET')['version']}").content, "it")


def error_m(venue, frame=None, east_m=0):
    fixes = radiotread.locate(map_of(venue), TEST)
    xy = frame.to_metres(*fixes.frame.to_degrees(fixes.xy)) if frame else fixes.xy
    return np.median(np.nan_to_num(np.hypot(*(xy - TEST.xy - (east_m, 0)).T), nan=99))


@pytest.mark.parametrize("frame", [None, Frame(47, 8)])
def test_receivers_give_a_map_that_scans_improve_and_that_follows_them_when_they_are_moved(inline, frame):
    server = inline()
    venue = server.venue()

    def place(east_m):
        for name, xy in zip(BUILDING.emitters, BUILDING.places[:, :2] + (east_m, 0), strict=True):
            fields = (
                zip(("lat", "lon"), frame.to_degrees(xy), strict=True)
                if frame
                else zip(("x_m", "y_m"), xy, strict=True)
            )
            venue.ok("PUT", f"/receivers/{name}", json={field: float(value) for field, value in fields})
        server.work()

    place(0)
    assert error_m(venue, frame) < 5
    for seed, walks in enumerate((20, 8)):  # the first doubles the data and is fitted, and the second is an update's
        scans = simulation.walked_survey(BUILDING, walks, devices=dict.fromkeys("abcd", 0), seed=seed)
        venue.ok("POST", "/uploads?name=tags.csv", content=unlabelled(scans).to_polars().write_csv())
        server.work()
    assert error_m(venue, frame) < 4
    assert {"a", "b"} <= set(map_of(venue).samples.scans.device)
    server.expire()
    place(40)
    assert error_m(venue, frame, 40) < 4
    assert map_of(venue).samples.surveyed.sum() > 100


def test_walks_with_one_mark_each_and_others_with_none_make_a_map_that_outlives_a_deletion(inline, tmp_path):
    server, elsewhere = inline(), simulation.Building.random(BUILDING.layout, seed=5)
    for seed in range(15):
        walk = simulation.walk(elsewhere if seed == 14 else BUILDING, 40, seed=seed)
        mark = Series(walk.scans.time_ms[5:6], np.array([[*walk.scans.xy[5], 0]])) if seed < 6 else None
        name = np.full(len(walk.scans), "astray" if seed == 14 else f"walk {seed}", object)
        walk = replace(walk, scans=unlabelled(walk.scans, walk_id=name), waypoints=mark)
        uploads.add(
            server.engine, "site", "walk.txt", "admin", packing.walk_records(walk, "admin"), packing.emitters_in, 1000
        )
    server.work()
    venue = server.venue()
    assert error_m(venue) < 4
    assert {f"walk {seed}" for seed in range(14)} == set(map_of(venue).samples.scans.walk_id)
    assert "astray" in " ".join(map_of(venue).notes)

    for name in ("astray", "walk 9"):
        venue.ok("DELETE", "/scans", params={"walk_id": name})
        assert not [path for path in tmp_path.iterdir() if name.encode() in path.read_bytes()]
    server.work()
    assert error_m(venue) < 4
