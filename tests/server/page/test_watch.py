import time
from itertools import combinations

import pytest
from playwright.sync_api import expect


@pytest.fixture
def watched(planned, map_file):
    planned.ok("POST", "/versions", content=map_file.read_bytes())
    return planned


def test_a_pinch_or_zoom_keeps_the_middle_and_long_names_do_not_overlap(watched, visit, scan, until):
    for number in range(5):
        scan(watched, f"a phone with a very long name indeed, number {number}", (24, 10))
    user = visit(watched.name)
    expect(user.page.locator(".spot.device")).to_have_count(5)
    boxes = user.page.locator(".label:visible").evaluate_all("all => all.map(one => one.getBoundingClientRect())")
    assert user.page.locator(".label.device:visible").count() > 0
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] + 1 or b["right"] <= a["left"] + 1 or abs(a["y"] - b["y"]) >= a["height"] - 2
    assert user.cut_off() == []

    before, width = user.on_screen(24, 10), user.picture.bounding_box()["width"]
    user.press("Zoom in")
    until(lambda: user.picture.bounding_box()["width"] > 1.99 * width)
    assert user.on_screen(24, 10) == pytest.approx(before, abs=20)

    (x, y), fingers = user.on_screen(30, 10), user.page.context.new_cdp_session(user.page)
    for kind, spread in (("touchStart", 20), ("touchMove", 30), ("touchMove", 40), ("touchEnd", 0)):
        points = [{"x": x + side * spread, "y": y} for side in (-1, 1) if spread]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    until(lambda: user.picture.bounding_box()["width"] > 3.9 * width)
    until(lambda: user.on_screen(30, 10) == pytest.approx((x, y), abs=5))


def test_a_drawn_zone_is_entered_and_its_history_shown_and_exported(watched, visit, scan):
    user = visit(watched.name, "desktop")
    user.open("Zones")
    user.press("Draw a zone")
    for corner in ((1, 1), (20, 1), (40, 10)):
        user.tap(*corner)
    user.press("Undo")
    for corner in ((20, 19), (1, 19)):
        user.tap(*corner)
    user.press("Finish")
    user.answer("Save", {"Name": "West/1"})
    [zone] = [zone for zone in watched.ok("GET", "/zones")["zones"] if zone["kind"] == "drawn"]
    assert zone["polygon"][:4] == [pytest.approx(xy, abs=0.2) for xy in ([1, 1], [20, 1], [20, 19], [1, 19])]

    for ago_s in range(20, -1, -2):
        scan(watched, "ann", (8, 10), time_ms=1000 * (time.time() - ago_s))
    expect(user.rows("Zones").first).to_contain_text("West/11 hereann")
    history = user.open("History")
    user.menu("Device").select_option("ann")
    user.menu("Zone").select_option("West/1")
    expect(user.rows("Events")).to_contain_text(["ann entered West/1"])
    expect(history).to_contain_text("The most devices at once in West/1: 1")
    user.press("Show track")
    expect(user.page.locator("path.track")).to_be_attached()
    with user.page.expect_download() as download:
        history.get_by_role("link", name="Events").click()
    assert "ann,West/1,enter" in download.value.path().read_text()


def test_the_demos_people_move_and_nothing_is_stored(start, visit, until):
    server = start("--demo").ready()
    pin = visit("demo", "desktop", server=server).page.locator(".pin:has(.device)").first
    before = pin.get_attribute("style")
    until(lambda: pin.get_attribute("style") != before)
    assert server.venue("demo").ok("GET")["scan_count"] == 0
