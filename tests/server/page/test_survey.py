import json
import re

import pytest
from playwright.sync_api import expect

from radiotread import fit
from radiotread.core.venue import Floor, Venue

MARKUP = "<img src=x onerror=alert(1)>"


def labels(venue):
    scans = map(json.loads, venue.get("/scans").text.splitlines())
    return [(scan["x_m"], scan["y_m"]) for scan in scans if scan.get("x_m") is not None]


def near(*xy):
    return pytest.approx(xy, abs=0.4)


def test_a_newcomer_on_a_phone_goes_from_an_empty_venue_to_a_dot(venue, visit, picture, scan):
    user = visit(venue.name)
    expect(user.page.get_by_role("heading", name="Three steps to a moving dot")).to_be_in_viewport()
    user.choose_files("Add a plan", picture())
    user.answer("Add")
    user.tap(12, 10)
    user.tap(36, 10)
    user.answer("Apply", {"Length": 24})
    expect(user.message).to_contain_text("is now 4")
    assert venue.ok("GET", "/floors")["floors"][0]["plan_corners"][1] == near(48, 20)

    scan(venue, MARKUP)
    expect(user.rows("Steps").nth(1)).to_contain_text("Done")
    user.open("Venues")  # which scrolls the panel to its end
    user.press("Survey")
    expect(user.button("I am here")).to_be_in_viewport(ratio=1)
    user.menu("Device").select_option(MARKUP)
    user.page.get_by_label("Room (optional)").fill(MARKUP)
    places = [(6, 4), (18, 16), (42, 4)]
    for place in places:
        user.mark(*place)
        expect(user.page.get_by_label("Room (optional)")).to_have_value("")
        scan(venue, MARKUP, place, 7)
    user.press("Stop")
    assert labels(venue)[::7] == [near(*place) for place in places]
    assert venue.ok("GET", "/rooms")["rooms"] == [{"room": MARKUP, "scans": 7}]
    expect(user.page.locator(".spot.mark")).to_have_text(["7"] * 3)

    expect(user.panel).to_contain_text(re.compile(r"Map \d is in use"))
    scan(venue, MARKUP, places[2])
    assert user.cut_off() == []
    user.press("Watch")
    expect(user.page.locator(".label.device")).to_have_text(MARKUP)
    dot = user.page.locator(".spot.device").bounding_box()
    assert user.on_screen(34, 0)[0] < dot["x"] < user.on_screen(50, 0)[0]


def test_a_mark_on_the_wrong_spot_is_moved_or_removed(planned, visit, scan):
    scan(planned, "ann")
    user = visit(f"{planned.name}?tab=survey&device=ann")
    user.mark(10, 10)
    scan(planned, "ann", count=3)
    user.mark(40, 5)
    scan(planned, "ann", count=2)
    user.press("Stop")
    selected = user.panel.locator("[aria-current]")

    user.press("Mark with 3 scans")
    user.press("Move", selected)
    user.tap(20, 15)
    expect(user.rows("Marks").filter(has_text="3 scans")).to_contain_text(re.compile(r"at (19|20)\."))
    assert labels(planned) == [near(20, 15)] * 3 + [near(40, 5)] * 2

    user.press("Mark with 2 scans")
    user.press("Remove", selected)
    user.answer("Remove")
    expect(user.page.locator(".spot.mark")).to_have_text(["3"])
    assert labels(planned) == [near(20, 15)] * 3


def test_the_places_where_a_mark_would_help_are_listed_and_shown(venue, site, visit, tmp_path):
    floor = site.building.places[:, 2] == 0
    anchors = dict(zip(site.building.emitters[floor], site.building.places[floor, :2], strict=True))
    radio_map = fit(site.survey[:0], Venue((Floor(0, anchors=anchors),)))
    radio_map.save(tmp_path / "map")
    venue.ok("POST", "/versions", content=(tmp_path / "map").read_bytes())
    assert venue.ok("GET", "/floors/0/samples")["count"] == 0  # a model's samples are no survey
    user = visit(f"{venue.name}?tab=survey")
    user.open("Where to mark next")
    x_m, y_m, *_ = radio_map.to_mark[0].round(2)
    expect(user.rows("Places to mark").first).to_contain_text(f"Floor 0 at {x_m:.1f}, {y_m:.1f}")
    expect(user.page.locator(".spot.wanted")).to_have_count(len(radio_map.to_mark))


def test_marks_show_only_what_the_server_holds(planned, visit, scan):
    scan(planned, "ann")
    user = visit(f"{planned.name}?tab=survey&device=ann")
    user.mark(10, 10)
    scan(planned, "ann", count=2)
    user.mark(30, 10)  # and the phone stays silent
    user.press("Stop")
    user.press("I am here")
    user.page.context.set_offline(True)
    user.tap(40, 5)
    expect(user.message).to_contain_text("The server did not answer")
    expect(user.connection).to_contain_text("No connection")
    expect(user.button("I am here")).to_be_disabled()
    assert user.page.locator(".spot.mark").count() == 2

    user.page.context.set_offline(False)
    expect(user.connection).to_be_empty()
    user.page.reload()
    expect(user.rows("Marks")).to_contain_text(["No scans", "2 scans"])
    expect(user.page.locator(".spot.no-scans")).to_have_text(["0"])


def test_the_chosen_device_outlasts_a_restart_and_a_reload(start, visit, scan, tmp_path):
    server = start("--data", tmp_path).ready()
    venue = server.venue("default")
    for device in ("ann", "bob"):
        scan(venue, device)
    user = visit("default?tab=survey", server=server)
    choice = user.menu("Device")
    expect(choice.locator("option")).to_have_text(["Choose…", "ann", "bob"])
    choice.select_option("bob")
    server.kill()
    expect(user.connection).to_contain_text("No connection")
    start("--data", tmp_path, "--port", server.url.rpartition(":")[2]).ready()
    scan(venue, "ann")
    for _ in range(2):
        expect(choice.locator("option")).to_have_text(["bob (not sending)", "ann"])
        expect(choice).to_have_value("bob")
        expect(user.button("I am here")).to_be_disabled()
        user.page.reload()

    scan(venue, "bob")
    user.page.get_by_label("Room", exact=True).fill("Hall")  # there is no plan to tap
    user.press("I am here")
    expect(user.rows("Marks")).to_contain_text(["Hall"])
    assert [mark["device"] for mark in venue.ok("GET", "/marks")["marks"]] == ["bob"]


def test_a_contributors_page_follows_a_rescaled_plan_and_a_tap_on_the_old_one_is_refused(server, planned, visit, scan):
    token = planned.ok("POST", "/tokens", json={"name": "Ann"})["token"]
    planned.ok("PATCH", "/floors/0/plan", params={"width_m": 30, "height_m": 12.5})
    scan(server.venue(planned.name, token), "ann")
    scan(planned, "not hers")
    user = visit(planned.name, token=token)
    expect(user.page.get_by_role("navigation").get_by_role("button")).to_have_text(["Survey", "Watch"])
    expect(user.menu("Device").locator("option")).to_have_text(["ann"])
    expect(user.picture).to_be_visible()

    stamps = planned.ok("GET", "/plan-stamps")
    user.page.route("**/plan-stamps", lambda route: route.fulfill(json=stamps))  # the news has not reached her yet
    planned.ok("PATCH", "/floors/0/plan", params={"width_m": 48, "height_m": 20})
    assert user.mark(44, 16).status == 409
    expect(user.message).to_contain_text("The plan has changed")
    assert planned.ok("GET", "/marks")["marks"] == []

    user.press("I am here")
    user.page.unroute("**/plan-stamps")
    expect(user.message).to_contain_text("The plan has just been changed")
    user.mark(44, 16)
    [mark] = planned.ok("GET", "/marks")["marks"]
    assert (mark["x_m"], mark["y_m"]) == near(44, 16)


def test_a_place_is_marked_and_a_room_merged_by_keyboard_alone(planned, visit, scan):
    scan(planned, "ann")
    planned.ok("POST", "/label", json={"device": "ann", "room": "Kitchen"})
    scan(planned, "ann")
    user = visit(planned.name, "desktop")
    keyboard = user.page.keyboard

    def reach(target):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("one => one === document.activeElement"):
                return
            keyboard.press("Tab")
        pytest.fail(f"the Tab key never reaches {target}")

    expect(user.page.get_by_role("option", name="ann")).to_be_attached()
    reach(user.menu("Device"))
    keyboard.press("ArrowDown")
    keyboard.press("Tab")
    keyboard.type("Kitchn")
    reach(user.button("I am here"))
    keyboard.press("Enter")
    keyboard.press("Escape")
    expect(user.button("I am here")).to_be_focused()
    expect(user.button("I am here")).to_be_enabled()
    keyboard.press("Enter")
    keyboard.press("Shift+ArrowRight")
    expect(user.page.locator(".leaflet-pan-anim")).to_have_count(0)
    with user.page.expect_response("**/label"):
        keyboard.press("Enter")
    mark = max(planned.ok("GET", "/marks")["marks"], key=lambda one: one["id"])
    plan = user.page.get_by_role("application").bounding_box()
    middle = plan["x"] + plan["width"] / 2, plan["y"] + plan["height"] / 2
    assert user.on_screen(mark["x_m"], mark["y_m"]) == pytest.approx(middle, abs=2)
    assert mark["x_m"] > 26

    scan(planned, "ann")
    reach(user.page.locator("#rooms > summary"))
    keyboard.press("Enter")
    reach(user.button("Rename", user.rows("Rooms").filter(has_text="Kitchn")))
    keyboard.press("Enter")
    keyboard.press("Control+A")
    keyboard.type("kitchen\n")
    reach(user.button("Merge"))
    keyboard.press("Enter")
    expect(user.rows("Rooms")).to_contain_text(["Kitchen2 scans"])


def test_many_uploads_get_one_receipt_and_faults_are_named_in_the_pages_words(venue, visit, site):
    def file(name, content):
        return {"name": name, "mimeType": "text/csv", "buffer": content.encode()}

    tables = [site.test[row : row + 1].to_polars().write_csv() for row in range(12)]
    names = ["walk 12:30 " + "long " * 20 + ".csv", *(f"{row}.csv" for row in range(11))]
    days = "time,bssid,rssi\n01/02/2026 10:00:00,aa:bb:cc:00:00:01,-50\n03/04/2026 10:00:00,aa:bb:cc:00:00:01,-60\n"
    trace = "1700000000000\tTYPE_WIFI\tnet\taa:bb:cc:00:00:01\t-50\t2412\t1700000000000\n"
    faulty = file("days.csv", days), file("torn.txt", f"{trace}$@ not a record\n{trace.replace('17', '18')}")
    user = visit(f"{venue.name}?tab=survey")
    card, held = user.open("Uploads"), []
    user.page.route("**/uploads?name=1.csv", held.append)
    user.choose_files("Upload files", *map(file, names, tables), *faulty)
    expect(card).to_contain_text("Sending 3 of 14: 1.csv")
    while not held:
        user.page.wait_for_timeout(20)
    held[0].continue_()

    expect(card.get_by_role("status")).to_have_text("13 of 14 files read: 14 scans stored.")
    expect(user.rows("Files that need a look")).to_contain_text(["the reading option “Time format”", "Damaged"])
    card.get_by_text("Reading options", exact=True).click()
    card.get_by_label("Time format").fill("%d/%m/%Y %H:%M:%S")
    user.press("Try 1 file again")
    expect(card.get_by_role("status")).to_have_text("1 of 1 file read: 2 scans stored.")

    expect(user.rows("Uploads")).to_have_count(3)
    user.press("Show more (11)")
    assert user.cut_off() == []
    user.press("Remove", user.rows("Uploads").filter(has_text=names[0]))
    expect(user.dialog).to_contain_text("1 scan")
    user.answer("Delete")
    assert venue.ok("GET")["scan_count"] == 15
