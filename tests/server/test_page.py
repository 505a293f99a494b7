import json

import numpy as np
import pytest
from playwright.sync_api import expect

from radiotread import simulation
from radiotread.evaluation.trials import unlabelled
from radiotread.formats.writing import long_table

HOSTILE = "<img src=x onerror=alert(1)>"
REFUSED = "Failed to load resource: the server responded with a status of 422"
expect.set_options(timeout=60_000)


@pytest.fixture
def open_page(chromium):
    """The test fails on a script's error, an alert, or a request to anything but the server."""
    context, faults = chromium.new_context(), []

    def open_at(server, venue, width):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: dialog.type == "confirm" or faults.append(dialog))
        page.goto(f"{server.url}/t/{server.token}/#{venue}")
        return page

    yield open_at
    found = [fault for fault in faults if not str(fault).startswith(("data:", "blob:", REFUSED))]
    context.close()
    assert found == []


def test_a_newcomer_on_a_phone_goes_from_an_empty_venue_to_a_dot(server, venue, site, sent, open_page, tmp_path):
    def send(xy, seed, count=1):
        scans = sent(simulation.scans_at(site.building, [xy] * count, seed=seed), "scan_id")
        venue.ok("POST", "/track", json={"device": HOSTILE, "scans": scans})

    def tap(share_across, share_up):
        expect(page.locator("#plan.tapping")).to_be_visible()
        box = page.locator("#plan image").bounding_box()
        page.mouse.click(box["x"] + share_across * box["width"], box["y"] + (1 - share_up) * box["height"])

    page = open_page(server, venue.name, 390)
    expect(page.locator("#state")).to_contain_text("no map yet")
    page.screenshot(path=tmp_path / "plan.png", clip={"x": 0, "y": 0, "width": 384, "height": 160})  # 48 by 20
    page.get_by_text("Plan and scale").click()
    page.locator("#plan-file").set_input_files(tmp_path / "plan.png")
    expect(page.locator("#caption")).to_contain_text("30.0 m across")
    page.locator("#known-length").fill("24")
    page.locator("#measure").click()
    tap(0.25, 0.5)
    tap(0.75, 0.5)
    expect(page.locator("#caption")).not_to_contain_text("30.0 m across")
    assert venue.ok("GET", "/floors")["floors"][0]["plan_corners"][1] == pytest.approx([48, 20], abs=0.5)

    send([0, 0], 0)
    page.locator("#room").fill(HOSTILE)
    places = [(6, 4), (18, 16), (42, 4)]
    for seed, (x_m, y_m) in enumerate(places, 1):
        page.locator("#here").click()
        with page.expect_response("**/label"):
            tap(x_m / 48, y_m / 20)
        send([x_m, y_m], seed, 7)
    page.locator("#stop").click()
    labels = [(scan["x_m"], scan["y_m"]) for scan in map(json.loads, venue.get("/scans").text.splitlines()[1::7])]
    assert np.abs(np.array(labels) - places).max() < 0.6

    expect(page.locator("#state")).to_contain_text("map version 1")
    send(places[2], 9)
    expect(page.locator(".device text")).to_contain_text(HOSTILE)
    expect(page.locator("#devices")).to_contain_text(f"{HOSTILE}{HOSTILE}, ±")
    # In one call, since the dot is drawn anew twice a second.
    dot, plan = page.evaluate("['.dot', '#plan image'].map(s => document.querySelector(s).getBoundingClientRect())")
    assert (dot["x"] + dot["width"] / 2 - plan["x"]) / plan["width"] == pytest.approx(42 / 48, abs=0.15)
    page.get_by_text("Connect a phone").click()
    page.locator("#make-token").click()
    expect(page.locator("#addresses")).to_contain_text(f"/v1/venues/{venue.name}/sensor-logger")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.screenshot(path=tmp_path / "phone.png", full_page=True)


def test_the_demo_moves_and_versions_are_compared_and_rolled_back(start, map_file, open_page, until, tmp_path):
    server = start("--demo").ready()
    page, venue = open_page(server, "demo", 1300), server.venue("demo")
    marker = page.locator(".device").first
    expect(marker.locator(".radius")).to_be_visible()
    before = marker.get_attribute("style")
    until(lambda: marker.get_attribute("style") != before)
    assert venue.ok("GET")["scan_count"] == 0

    page.locator("#show-samples").check()
    expect(page.locator(".doubted").first).to_be_visible()
    expect(page.locator("#doubtful")).to_contain_text("walk")
    venue.ok("POST", "/versions", content=map_file.read_bytes())
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#comparison")).to_contain_text("From version 2 to 1")
    page.get_by_role("button", name="Use this").click()
    expect(page.locator("#state")).to_contain_text("map version 1")
    page.screenshot(path=tmp_path / "desktop.png", full_page=True)
    with page.expect_popup() as report:
        page.get_by_role("link", name="Report").first.click()
    expect(report.value.get_by_text("Where coverage is thin")).to_be_visible()


def test_files_are_uploaded_fitted_and_learnt_from_and_a_doubtful_walk_is_deleted(start, site, open_page, tmp_path):
    server = start("--data", tmp_path, "--update-after", 0).ready()
    page, venue = open_page(server, "default", 1300), server.venue("default")
    crowd = simulation.walked_survey(site.building.changed(replaced=0.2), 12, devices={"c": 0, "d": 0}, seed=3)
    (tmp_path / "notes.bin").write_bytes(b"\0\1")
    long_table(site.survey).write_csv(tmp_path / "survey.csv")
    long_table(unlabelled(crowd)).write_csv(tmp_path / "crowd.csv")

    page.get_by_text("Upload recordings").click()
    page.locator("#recordings").set_input_files([tmp_path / name for name in ("notes.bin", "survey.csv", "crowd.csv")])
    expect(page.locator("#uploaded p")).to_contain_text(
        ["notes.bin: ", f"survey.csv: {len(site.survey)} scans stored", f"crowd.csv: {len(crowd)} scans stored"]
    )
    expect(page.get_by_role("button", name="Update now")).to_be_disabled()
    page.get_by_role("button", name="Fit now").click()
    page.get_by_role("button", name="Update now").click()
    expect(page.locator("#state")).to_contain_text("map version 2")
    expect(page.locator("#emitters")).to_contain_text("new")
    expect(page.locator(".sample").first).to_be_visible()  # there is no plan to show instead

    walk = min(site.shifted_walks)
    for answer in ("dismiss", "accept"):
        assert venue.get("/scans", params={"walk_id": walk}).text
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        page.get_by_role("row", name=f"walk: {walk} ").get_by_role("button", name="Delete").click()
    expect(page.locator("#message")).to_have_text(f"Deleted {(site.survey.walk_id == walk).sum()} scans.")
    expect(page.locator("#job")).to_contain_text("Last rebuild")
    assert not venue.get("/scans", params={"walk_id": walk}).text
    page.screenshot(path=tmp_path / "buttons.png", full_page=True)
