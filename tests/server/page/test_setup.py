import httpx
import pytest
from playwright.sync_api import expect


def widths(venue):
    return [floor["plan_corners"][1][0] for floor in venue.ok("GET", "/floors")["floors"]]


def test_a_new_picture_goes_to_the_floor_on_view_at_its_scale_and_only_after_a_question(planned, visit, picture):
    planned.ok("PATCH", "/floors/1/plan", params={"width_m": 96, "height_m": 40})
    user = visit(planned.name, "desktop")
    user.menu("Floor").select_option("1")
    user.page.reload()
    for answer, shade in (("Cancel", 200), ("Replace", 90)):
        user.choose_files("Replace", picture(90))
        expect(user.dialog).to_contain_text("Replace the plan of floor 1?")
        user.answer(answer)
        stored = [planned.get(f"/floors/{floor}/plan").content for floor in (0, 1)]
        assert stored == [picture()["buffer"], picture(shade)["buffer"]]
    assert widths(planned) == [48, 96]

    user.choose_files("Add another floor", picture(10))
    user.dialog.get_by_label("Floor").fill("0")
    user.press("Add")
    expect(user.dialog).to_contain_text("Floor 0 has a plan")
    user.answer("Add", {"Floor": -1, "Width": 24})
    assert widths(planned) == [24, 48, 96]
    user.choose_files("Replace", picture() | {"name": "plan.pdf", "mimeType": "application/pdf"})
    expect(user.message).to_contain_text("plan.pdf is not a PNG or JPEG picture")


def test_a_typed_width_applies_and_two_taps_a_pixel_apart_bring_a_question(planned, visit):
    user = visit(planned.name)
    user.press("Measure")
    user.tap(24, 10)
    user.tap(24.16, 10)
    user.answer("Apply", {"Length": 10})
    expect(user.dialog).to_contain_text("very close together")
    user.answer("Cancel")
    assert widths(planned) == [48, 48]
    user.press("Set the size")
    user.answer("Apply", {"Width": 60})
    expect(user.panel).to_contain_text("Floor 0's plan is 60 m by 25 m")
    assert widths(planned) == [60, 48]


def test_what_was_tapped_on_a_plan_keeps_its_place_on_the_picture(planned, visit, scan):
    scan(planned, "ann")
    for floor in (0, 1):
        planned.ok("POST", "/label", json={"device": "ann", "x_m": 10, "y_m": 5, "floor": floor})
    planned.ok("PUT", "/receivers/hall", json={"x_m": 3, "y_m": 4, "floor": 0})
    planned.ok("PUT", "/zones/desk", json={"floor": 0, "polygon": [[0, 0], [4, 0], [4, 4]]})
    user = visit(f"{planned.name}?tab=setup")
    user.press("Set the size")
    user.answer("Apply", {"Width": 96, "Left edge": 1})
    user.dialog.get_by_label("Keep 1 receiver").uncheck()
    user.answer("Apply")
    marks = {mark["floor"]: (mark["x_m"], mark["y_m"]) for mark in planned.ok("GET", "/marks")["marks"]}
    assert marks == {0: (21, 10), 1: (10, 5)}
    assert planned.ok("GET", "/zones")["zones"][0]["polygon"][:3] == [[1, 0], [9, 0], [9, 8]]
    assert planned.ok("GET", "/receivers")["receivers"][0]["x_m"] == 3


def test_a_named_token_works_in_a_venue_with_a_capital_until_it_is_withdrawn(server, venue, visit):
    admin, name = visit(venue.name, "desktop"), f"Home of {venue.name}"
    admin.open("Venues")
    admin.press("Add a venue")
    admin.dialog.get_by_label("Name").fill(name)
    admin.press("Add")
    expect(admin.page).to_have_title(f"{name} · radiotread")
    admin.press("Connect")
    admin.answer("Make a token", {"Whose": "Ann"})
    expect(admin.dialog).to_contain_text("For Ann")
    _, address, family, _, token = admin.dialog.locator("code").all_inner_texts()
    admin.answer("Done")
    record = {"f": family.lower(), "d": "phone", "s": {"wifi": {"aa:bb:cc:00:00:01": -50}}}  # as the app spells it
    assert httpx.post(f"{address}/data", json=record, trust_env=False).json()["success"]
    assert server.venue(name).ok("GET")["scan_count"] == 1

    ann = visit("", token=token)
    expect(ann.menu("Device")).to_have_value("phone")
    admin.open("People and phones")
    admin.press("Withdraw", admin.rows("Tokens").filter(has_text="Ann").filter(has_text="phone"))
    admin.answer("Withdraw")
    expect(admin.rows("Tokens")).to_have_count(0)
    expect(ann.connection).to_contain_text("This link no longer works")
    ann.page.reload()
    assert ann.page.inner_text("body").startswith("This link does not work")


def test_receivers_are_placed_and_tags_adopted(planned, visit):
    user = visit(f"{planned.name}?tab=setup")
    user.open("Receivers")
    user.press("Add a receiver")
    user.answer("Save", {"The name": "hall/1"})
    user.tap(40, 15)
    expect(user.page.locator(".label.receiver")).to_have_text("hall/1")
    [receiver] = planned.ok("GET", "/receivers")["receivers"]
    assert (receiver["x_m"], receiver["y_m"]) == pytest.approx((40, 15), abs=0.4)

    user.open("Tags")
    user.press("Adopt by id")
    user.answer("Adopt", {"Its id": "ibeacon:1", "Name": "Keys"})
    expect(user.rows("Adopted tags")).to_contain_text(["Keysibeacon:1"])
    assert user.cut_off() == []
    for rows in ("Adopted tags", "Receivers"):
        user.press("Remove", user.rows(rows))
        user.answer("Remove")
        expect(user.rows(rows)).to_have_count(0)
