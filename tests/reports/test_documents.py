import base64
from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadiotreadError, evaluate, fit, locate, simulation
from radiotread.core.frames import Frame
from radiotread.core.scans import Scans
from radiotread.core.venue import Plan
from radiotread.mapping.updating.report import EmitterChange, Patch, Report, Source
from radiotread.reports.documents import evaluation_report, map_report, update_report
from radiotread.reports.page import write_page
from radiotread.reports.plans import raster, thinned

MARKUP = "</script><b>bold</b> &amp; $title %{x}"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(scope="module")
def report(site, tmp_path_factory):
    samples, venue = site.radio_map.samples, site.radio_map.venue
    scans = replace(samples.scans, scan_id=samples.scans.scan_id + MARKUP, device=samples.scans.device + MARKUP)
    ground = replace(venue.floors[0], plan=Plan(PIXEL, np.array([[0, 0], [48, 20]])))
    venue = replace(venue, floors=(ground, venue.floors[1]))
    radio_map = replace(site.radio_map, samples=replace(samples, scans=scans), venue=venue)
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_page(path, MARKUP, MARKUP, evaluation_report({MARKUP: evaluate(radio_map, site.test)}, venue, radio_map))
    return path


def test_every_chart_draws_and_follows_the_floor(site, report, open_report):
    page = open_report(report)
    errors = page.locator("section", has_text="Errors on the plan")
    for floor, plan_images in ((0, 4), (1, 0)):
        page.locator("select").first.select_option(str(floor))
        assert errors.locator(".point").count() == (site.test.floor == floor).sum() > 0
        assert page.locator(".imagelayer image").count() == plan_images
        assert page.locator(".heatmaplayer image").count() == 2
        assert [menu.input_value() for menu in page.locator("label:has-text('Floor') select").all()] == [str(floor)] * 4


def test_text_stays_text_and_the_page_fits_a_phone(report, open_report):
    page = open_report(report, width=360)
    assert page.title() == page.inner_text("h1") == page.locator(".legendtext").text_content() == MARKUP
    assert page.get_by_role("cell", name=f"a{MARKUP}", exact=True).count() == 1
    chart = page.locator("section", has_text="Samples by reliability").locator(".chart")
    chart.evaluate("chart => Plotly.Fx.hover(chart, [{curveNumber: chart.data.length - 1, pointNumber: 0}])")
    assert MARKUP in page.locator(".hovertext").text_content()
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("method", ["swsample", "wknn"])
def test_other_methods_without_a_venue_or_a_single_fix(site, method, tmp_path, open_report):
    radio_map = fit(site.survey, method=method)
    deaf = site.test.with_emitters(np.zeros(len(site.test.emitters), bool))
    sections = evaluation_report({method: evaluate(radio_map, deaf)}, radio_map.venue, radio_map)
    write_page(tmp_path / "r.html", "", "", sections)
    page = open_report(tmp_path / "r.html")
    assert page.locator(".js-plotly-plot").count() == 5
    assert page.locator("tbody tr").first.locator("td").all_inner_texts() == [method, *"-" * 8, "100.0%"]


def test_each_walk_is_drawn_with_its_truth_scans_and_track(site, tmp_path, open_report):
    walks = [replace(simulation.walk(site.building, 20, seed=3), walk_id=name) for name in ("first", MARKUP)]
    walks[1] = replace(walks[1], scans=walks[1].scans[:4])
    evaluations = {name: evaluate(site.radio_map, walks, method=name) for name in ("kalman", "scans")}
    write_page(tmp_path / "r.html", "", "", evaluation_report(evaluations, site.radio_map.venue))
    section = open_report(tmp_path / "r.html").locator("section", has_text="surveyed path")
    assert section.locator(".legendtext").all_text_contents() == ["truth", "kalman", "scans"]
    for walk in walks:
        section.locator("select").last.select_option(walk.walk_id)
        on_its_floor = locate(site.radio_map, walk.scans).floor == walk.scans.floor
        assert section.locator(".scatterlayer .point").count() == on_its_floor.sum() >= len(walk.scans) - 1


def test_an_update_is_drawn_by_floor_and_fits_a_phone(site, tmp_path, open_report):
    patches = Patch(4, 4, 0, 4, "changed"), Patch(8, 4, 0, 4, "held"), Patch(60, 4, 1, 4, "grown")
    report = Report((Source(MARKUP, "", 9, 0, MARKUP * 3),), (EmitterChange(MARKUP, "gone"),), patches, True)
    write_page(tmp_path / "r.html", "", "", update_report(report, site.radio_map, {}))
    page = open_report(tmp_path / "r.html", width=360)
    for floor, kinds in (("0", ["changed", "held"]), ("1", ["grown"])):
        page.locator("select").select_option(floor)
        assert sorted(page.locator(".legendtext").all_text_contents()) == kinds
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 3  # the walk, and twice the emitter
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_errors_are_given_by_part_with_every_row_and_each_reason_for_no_fix(site, tmp_path, open_report):
    test = site.test
    device = np.array([f"phone {row % 15}" for row in range(len(test))], object)
    building = np.where(test.xy[:, 0] < 24, "west", "east").astype(object)
    test = replace(test, device=device, building=building, xy=test.xy + (device == "phone 7")[:, None] * [0, 30])
    deaf = test[:3].with_emitters(np.zeros(len(test.emitters), bool))
    evaluation = evaluate(site.radio_map, Scans.join([test, deaf]))
    venue = replace(site.radio_map.venue, frame=Frame(51.5, -0.125))
    write_page(tmp_path / "r.html", "", "", evaluation_report({"default": evaluation}, venue))
    page = open_report(tmp_path / "r.html", width=360)

    def rows(title):
        return [
            row.split("\t") for row in page.locator(f"h3:text-is('{title}') + div tbody tr:visible").all_inner_texts()
        ]

    assert rows("Why there was no fix") == [["the scan has no usable reading", "3"]]
    assert {row[0] for row in rows("By building")} == {"west", "east"}
    assert "west, floor 1" in {row[0] for row in rows("By floor")}
    assert len(rows("By device")) == 12
    page.get_by_role("button", name="Show all").click()
    assert len(rows("By device")) == 15
    name, positions, mean_m, *_ = rows("By device")[0]
    assert (name, int(positions)) == ("phone 7", (device == "phone 7").sum())
    assert float(mean_m) == pytest.approx(30, abs=3)
    assert "north of latitude 51.500000, longitude -0.125000" in page.locator("figcaption").last.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_chosen_emitter_is_drawn_however_it_is_spelt(site):
    name = site.building.emitters[0]
    [surfaces] = [s for s in map_report(site.radio_map, [name.upper()]) if s.title == "Signal surfaces"]
    assert {view.choice["Emitter"] for view in surfaces.views} == {name}
    with pytest.raises(RadiotreadError, match="'nothing' is not on the map"):
        map_report(site.radio_map, ["nothing"])


def test_a_raster_has_a_row_for_each_y():
    cells = raster(np.array([[10, 20], [10, 20], [14, 22]]), np.array([1, 3, 5]), 2.0, "m")
    np.testing.assert_equal(cells["z"], [[2, np.nan, np.nan], [np.nan, np.nan, 5]])
    assert (cells["x0"], cells["y0"]) == (10, 20)


def test_thinning_is_announced_and_keeps_rare_faults():
    number = np.arange(100_000)
    rows, sentence = thinned(number % 2 == 0, number < 6, views=1)
    assert f"{len(rows):,} are drawn" in sentence
    assert len(rows) < 5_000
    assert {0, 2, 4} <= set(rows) <= set(number[::2])
