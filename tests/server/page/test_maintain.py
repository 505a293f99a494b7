import re
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from radiotread import fit, simulation
from radiotread.evaluation.trials import unlabelled
from radiotread.mapping.updating.report import EmitterChange


def upload(venue, scans):
    venue.ok("POST", "/uploads", params={"name": "scans.csv"}, content=scans.to_polars().write_csv())


def test_an_update_is_reported_compared_and_rolled_back_with_its_emitter_changes(mapped, site, visit):
    user = visit(f"{mapped.name}?tab=maintain")
    crowd = simulation.walked_survey(site.building.changed(replaced=0.2), 12, devices={"c": 0, "d": 0}, seed=3)
    upload(mapped, unlabelled(crowd))
    expect(user.panel).to_contain_text("Map 2 is in use")
    changes = mapped.ok("GET", "/emitters")["emitters"]
    new = [change["emitter"] for change in changes if change["change"] == "new"]
    assert 0 < len(new) < len(changes)
    health = user.open("Emitter health")
    user.press(f"New: {len(new)}")
    expect(user.rows("Emitter changes")).to_have_count(len(new))
    health.get_by_label("Find an emitter").fill(new[0].upper())
    expect(user.rows("Emitter changes")).to_contain_text([new[0]])

    user.open("Map versions")
    update, first = user.rows("Map versions").all()
    assert user.cut_off() == []
    report = user.page.request.get(update.get_by_role("link", name="Report").get_attribute("href")).text()
    assert all(text in report for text in ("Verdict", "Walks used and refused", new[0]))
    user.press("Compare", first)
    expect(user.dialog).to_contain_text("Half of the fixes would move under")
    user.answer("Close")
    user.press("Use this", first)
    user.answer("Use it")
    expect(update).to_contain_text("rolled back")
    expect(health).to_contain_text("No update has found a change")

    user.open("Stored data")
    rejected = user.rows("Stored data").filter(has_text="rejected")
    expect(rejected).to_have_count(2)
    user.press("Delete", rejected.first)
    user.answer("Delete")
    assert mapped.ok("GET")["scan_count"] == (crowd.device == "c").sum()
    expect(rejected).to_have_count(1)
    user.press("Restore")
    expect(user.message).to_contain_text("will be tried again")


def test_another_sites_survey_is_held_back_until_the_admin_decides(mapped, visit):
    user = visit(mapped.name, "desktop")
    upload(mapped, simulation.walked_survey(simulation.Building.random(emitters_per_floor=8, seed=9), 14))
    user.page.get_by_role("button", name="Maintain 1").click()
    held = user.page.get_by_role("region", name="Held-back map 2")
    expect(held).to_contain_text(mapped.ok("GET", "/versions")["versions"][0]["reason"][1:])
    expect(user.panel).to_contain_text("Map 1 is in use")
    user.press("Use anyway", held)
    user.answer("Use it")
    expect(user.panel).to_contain_text("Map 2 is in use")
    expect(held).to_have_count(0)


def test_a_doubtful_walk_names_its_device_and_stands_apart_from_a_bad_devices(venue, site, visit, tmp_path):
    samples, (bad_walk, slip) = site.radio_map.samples, sorted(site.shifted_walks)
    device = np.where(samples.scans.walk_id == bad_walk, "bad", "good").astype(object)
    replace(site.radio_map, samples=replace(samples, scans=replace(samples.scans, device=device))).save(tmp_path / "m")
    user = visit(f"{venue.name}?tab=maintain", "desktop")
    user.open("Map versions")
    user.choose_files("Import a map", tmp_path / "m")
    user.answer("Import")
    user.open("Samples")
    expect(user.rows("Doubtful devices")).to_contain_text(["Device bad"])
    expect(user.rows("Doubtful walks")).to_have_count(1)
    expect(user.rows("Doubtful walks")).to_contain_text([f"Walk {slip}"])
    expect(user.rows("Doubtful walks")).to_contain_text(["from good"])
    expect(user.page.locator(".leaflet-samples-pane canvas")).to_be_visible()

    user.press("Delete", user.rows("Doubtful walks"))
    expect(user.dialog).to_contain_text("20 scans of good will be deleted")
    expect(user.dialog).to_contain_text("map 1")
    user.answer("Cancel")
    assert venue.ok("GET", "/jobs")["jobs"] == []


def test_hundreds_of_emitter_changes_are_counted_and_the_surest_shown_at_its_place(mapped, visit):
    changes = [
        EmitterChange(f"ap {row}", "gone" if row % 13 else "moved", None, 0.5 + row / 1000, row / 10, 5.0, row % 2)
        for row in range(325)
    ]
    user = visit(mapped.name, "desktop")
    answer = {"emitters": [change._asdict() | {"version": 1} for change in changes]}
    user.page.route("**/emitters", lambda route: route.fulfill(json=answer))
    user.press("Maintain")
    user.open("Emitter health")
    expect(user.button("Gone: 300")).to_be_visible()
    expect(user.rows("Emitter changes")).to_have_count(8)
    user.press("Moved: 25")
    expect(user.page.locator(".spot.emitter")).to_have_count(13)
    second = user.rows("Emitter changes").nth(1)
    expect(second).to_contain_text("ap 299Moved80% sure · Floor 1 at 29.9, 5.0")
    user.press("Show", second)
    expect(user.menu("Floor")).to_have_value("1")
    expect(user.page.get_by_role("button", name="ap 299: Moved")).to_be_in_viewport()


def test_maps_of_one_floor_and_no_rooms_are_compared_without_a_word_of_either(venue, site, visit, tmp_path):
    survey = site.survey[site.survey.floor == 0]
    for every in (2, 3):
        fit(replace(survey, room=np.full(len(survey), "", object))[::every]).save(tmp_path / "map")
        venue.ok("POST", "/versions", content=(tmp_path / "map").read_bytes())
    user = visit(f"{venue.name}?tab=maintain")
    user.open("Map versions")
    user.press("Compare")
    expect(user.dialog).to_contain_text("Half of the fixes would move")
    expect(user.dialog).not_to_contain_text(re.compile("floor|room"))
