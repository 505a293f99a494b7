import numpy as np
import pytest

from radiotread import simulation
from radiotread.core.frames import Frame

PNG = b"\x89PNG\r\n\x1a\n and the rest of a picture"
SIZE = {"width_m": 30, "height_m": 10}


def test_a_plan_is_placed_again_without_its_picture_and_removed(venue):
    assert venue.patch("/floors/1/plan", params=SIZE).status_code == 404
    venue.ok("PUT", "/floors/1/plan", params=SIZE, content=PNG)
    venue.ok("PATCH", "/floors/1/plan", params={"width_m": 60, "height_m": 20, "x_m": -5})
    [floor] = venue.ok("GET", "/floors")["floors"]
    assert (floor["floor"], floor["plan_corners"]) == (1, [[-5, 0], [55, 20]])
    assert venue.get("/floors/1/plan").content == PNG
    venue.ok("DELETE", "/floors/1/plan")
    assert venue.ok("GET", "/floors")["floors"] == []
    assert venue.delete("/floors/1/plan").status_code == 404


def test_a_stamp_lasts_until_its_own_plan_changes(venue):
    for floor in (0, 1):
        venue.ok("PUT", f"/floors/{floor}/plan", params=SIZE, content=PNG)
    stamps = [floor["plan_stamp"] for floor in venue.ok("GET", "/floors")["floors"]]
    assert venue.ok("GET", "/plan-stamps")["plan_stamps"] == stamps

    def widened(floor, width_m):
        size = SIZE | {"width_m": width_m}
        return venue.patch(f"/floors/{floor}/plan", params=size, headers={"Plan-Stamp": stamps[floor]}).status_code

    assert [widened(0, 40), widened(0, 50), widened(1, 60)] == [204, 409, 204]
    assert [floor["plan_corners"][1][0] for floor in venue.ok("GET", "/floors")["floors"]] == [40, 60]


@pytest.mark.parametrize("frame", [None, Frame(47, 8)])
def test_the_map_follows_the_marks_that_a_rescaled_plan_carries(inline, site, sent, frame):
    server = inline()
    venue, places = server.venue(), [(4, 4), (20, 16), (44, 4), (30, 10), (10, 16)]
    venue.ok("PUT", "/floors/0/plan", params={"width_m": 24, "height_m": 10}, content=PNG)
    venue.ok("POST", "/track", json={"device": "ann"})
    for seed, xy in enumerate(places):
        half = np.array(xy) / 2
        place = (
            zip(("lat", "lon"), frame.to_degrees(half), strict=True)
            if frame
            else zip(("x_m", "y_m"), half, strict=True)
        )
        venue.ok("POST", "/label", json={"device": "ann", **dict(place)})
        scans = sent(simulation.scans_at(site.building, [xy] * 8, seed=seed))
        venue.ok("POST", "/track", json={"device": "ann", "scans": scans})
    server.work()

    def marks():
        return np.array([(mark["x_m"], mark["y_m"]) for mark in venue.ok("GET", "/marks")["marks"]])

    before = marks()
    venue.ok("PATCH", "/floors/0/plan", params={"width_m": 48, "height_m": 20, "carry": "marks"})
    server.work()
    assert marks() == pytest.approx(2 * before, abs=0.01)
    assert venue.ok("GET")["version"] == 2
    scan = sent(simulation.scans_at(site.building, [places[2]], seed=9))
    [fix] = venue.ok("POST", "/locate", json={"scans": scan})["fixes"]
    assert (fix["x_m"], fix["y_m"]) == pytest.approx(tuple(2 * before[2]), abs=4)
