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
