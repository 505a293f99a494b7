"""Faults that users of positioning systems meet in the field, each planted in simulated data."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from radiotread import simulation
from radiotread.core.scans import Scans
from radiotread.evaluation.trials import unlabelled
from radiotread.formats.writing import write_table

HOTSPOT = "06:11:22:33:44:55"


def saved(data, name="data.csv"):
    write_table(data.to_polars() if isinstance(data, Scans) else data, name)
    return name


def with_readings(table, scans, emitter, rss_dbm):
    """A long table with one more reading for each row of `scans`."""
    return pl.concat([table, scans.with_columns(emitter=emitter, rss_dbm=rss_dbm)], how="vertical_relaxed")


def error_m(fixes, truth):
    """A missed floor costs 15 m, and no fix 20 m."""
    apart_m = np.hypot(*(fixes["x_m", "y_m"].to_numpy() - truth.xy).T)
    return np.nan_to_num(apart_m + 15 * abs(fixes["floor"].to_numpy() - truth.floor), nan=20).mean()


@pytest.fixture(scope="module")
def small():
    """A building that is quick to fit, and its rightly labelled survey."""
    building = simulation.Building.random(simulation.Layout(32.0, 14.0, 4), emitters_per_floor=14, seed=5)
    return building, simulation.walked_survey(building, 10, scan_interval_s=3.0)


@pytest.fixture
def fit(run):
    def fit(data, options=""):
        result = run(f"fit {saved(data)} -o new.radiomap --samples samples.parquet --json {options}")
        return json.loads(result.out), pl.read_parquet("samples.parquet")

    return fit


@pytest.fixture
def locate(run):
    def locate(data, radio_map="site.radiomap", verb="locate"):
        run(f"{verb} {radio_map} {saved(data)} -o fixes.parquet")
        return pl.read_parquet("fixes.parquet")

    return locate


@pytest.fixture
def office_map(office):
    office.radio_map.save("office.radiomap")
    return "office.radiomap"


def test_half_the_access_points_vanish_and_one_returns_renamed(office, office_map, run, locate):
    later = office.building.changed(removed=0.5)
    gone = {*office.building.emitters} - {*later.emitters[1:]}
    later = replace(later, emitters=np.array(["00:aa:bb:cc:dd:ee", *later.emitters[1:]], object))
    test = simulation.walked_survey(later, 6, seed=1)
    before = locate(test, office_map)
    assert before["x_m"].null_count() < 0.05 * len(test)
    assert error_m(before, test) < 2 * office.error_m(office.radio_map)

    crowd = saved(unlabelled(simulation.walked_survey(later, 24, seed=2)))
    report = json.loads(run(f"update {office_map} {crowd} -o new.radiomap --json").out)
    changes = {row["emitter"]: row["change"] for row in report["emitters"]}
    reported = {name for name, change in changes.items() if change == "gone"}
    assert report["stale"] and changes["00:aa:bb:cc:dd:ee"] == "new"
    assert reported <= gone and len(reported) >= 0.8 * len(gone)
    assert error_m(locate(test, "new.radiomap"), test) < error_m(before, test)
    alone = pl.DataFrame({"scan_id": [1], "emitter": ["00:aa:bb:cc:dd:ee"], "rss_dbm": [-45]})
    assert locate(alone, "new.radiomap")["reason"][0] != locate(alone, office_map)["reason"][0]


def test_throttled_scans_count_once_and_are_pointed_out(small, run):
    slow = simulation.walked_survey(small[0], 8, duration_s=150, scan_interval_s=30)
    repeated = slow[np.arange(len(slow)).repeat(10)]
    time_ms = repeated.time_ms + np.tile(3000 * np.arange(10), len(slow))
    repeated = replace(repeated, time_ms=time_ms, scan_id=np.arange(len(repeated)).astype(str).astype(object))
    for survey in slow, repeated:
        result = run(f"fit {saved(survey)} -o new.radiomap --method wknn --json")
        assert json.loads(result.out)["samples"] == len(slow)
        assert "throttling" in result.err


def test_a_scan_that_heard_next_to_nothing_gets_a_reason_and_no_fix(site, run):
    Path("scans.csv").write_text(f"scan_id,emitter,rss_dbm\nempty,,\nweak,{site.building.emitters[0]},-90\n")
    empty, weak = json.loads(run("locate site.radiomap scans.csv --json").out)
    assert empty["x_m"] is weak["x_m"] is None
    assert "no usable reading" in empty["reason"] and "one weak emitter" in weak["reason"]


def test_two_devices_in_the_same_millisecond_are_both_kept(site, locate):
    pair = replace(site.test[np.array([0, 30])], time_ms=np.full(2, 1.7e12), device=np.array(["a", "b"], object))
    bare = pair.to_polars().select("time_ms", "device", "emitter", "rss_dbm")
    assert locate(bare)["x_m", "y_m"].equals(locate(pair)["x_m", "y_m"])


def test_scans_without_times_are_located_but_not_tracked(site, run, locate):
    timeless = site.test.to_polars().drop("time_ms")
    assert locate(timeless).equals(locate(site.test))
    assert "a walk needs times" in run(f"track site.radiomap {saved(timeless)}", status=1).err


def test_seconds_for_milliseconds_are_read_rightly_or_refused(site, run, locate):
    seconds = site.test[:10].to_polars().with_columns(pl.col("time_ms") // 1000)
    assert "seems to hold Unix seconds" in run(f"track site.radiomap {saved(seconds)}", status=1).err
    assert locate(seconds.rename({"time_ms": "timestamp"}), verb="track").equals(locate(site.test[:10], verb="track"))


def test_a_hotspot_is_ignored_and_emitters_can_be_listed(small, fit):
    building, survey = small
    table = survey.to_polars()
    walk = table.filter(walk_id=survey.walk_id[0]).unique("scan_id")
    description, _ = fit(with_readings(table, walk, pl.lit(HOTSPOT), -40))
    assert description["radios"][0]["emitters"] == 14 and description["left_out"] == {"emitters that move": 1}
    for option, count in ("--ignore", 9), ("--only", 5):
        listed = " ".join(f"{option} {name}" for name in building.emitters[:5])
        assert fit(survey, f"--method wknn {listed}")[0]["radios"][0]["emitters"] == count


def test_rotating_addresses_leave_the_map_as_it_was(fit, locate):
    building = simulation.Building.random(simulation.Layout(24.0, 14.0, 3), emitters_per_floor=10, radio=simulation.BLE)
    survey = simulation.walked_survey(building, 8)
    table, rng = survey.to_polars(), np.random.default_rng(0)
    fit(table)
    size, fixes = Path("new.radiomap").stat().st_size, locate(survey, "new.radiomap")
    passing = pl.Series([rng.bytes(6).hex(":") for _ in range(6000)])
    description, _ = fit(with_readings(table, table[rng.integers(len(table), size=6000)], passing, -80))
    assert description["left_out"] == {"emitters seen once": 6000}
    assert Path("new.radiomap").stat().st_size == pytest.approx(size, abs=200)
    assert locate(survey, "new.radiomap")["x_m", "y_m"].equals(fixes["x_m", "y_m"])


def test_a_still_device_at_a_doorway_seldom_switches_rooms_when_tracked(office, office_map, locate):
    noisy = replace(office.building, radio=replace(office.building.radio, fading_db=5.0))
    still = simulation.scans_at(noisy, [(20, noisy.layout.corridor_y[1])] * 100)
    still = replace(still, time_ms=1.7e12 + 2000 * np.arange(100))
    alone, tracked = (locate(still, office_map, verb)["room"].rle_id().max() for verb in ("locate", "track"))
    assert alone > 10
    assert tracked <= alone / 4


def test_floors_that_look_alike_are_told_apart(fit, locate):
    radio = replace(simulation.WIFI, floor_db=10.0)
    building = simulation.Building.random(simulation.Layout(24.0, 14.0, 3), floors=2, emitters_per_floor=6, radio=radio)
    building.places[6:, :2] = building.places[:6, :2]
    fit(simulation.walked_survey(building, 14))
    test = simulation.walked_survey(building, 8, seed=1)
    fixes = locate(test, "new.radiomap")
    right = (fixes["floor"].to_numpy() == test.floor).mean()
    assert right > 0.95
    assert fixes["floor_probability"].mean() == pytest.approx(right, abs=0.05)


def test_a_survey_too_poor_for_a_map_is_told_what_is_missing(small, run):
    building, survey = small
    refusal = run(f"fit {saved(survey[::70])} -o new.radiomap", status=1).err
    assert "3 usable scans at 3 places were accepted, and a map needs at least 10" in refusal
    line = simulation.scans_at(building, [(x, 7) for x in range(1, 31)])
    remarks = run(f"fit {saved(line)} -o new.radiomap").err
    assert "one line" in remarks and "30 samples" in remarks


def test_hidden_addresses_and_impossible_strengths_are_skipped_and_counted(small, fit):
    table = (survey := small[1]).to_polars()
    some = table.unique("scan_id", maintain_order=True)[:10]
    for emitter, rss_dbm in [("", -50), ("02:00:00:00:00:00", -50), (HOTSPOT, 0), (HOTSPOT, 127), (HOTSPOT, -32768)]:
        table = with_readings(table, some, pl.lit(emitter), rss_dbm)
    description, _ = fit(table, "--method wknn")
    assert (description["samples"], description["radios"][0]["emitters"]) == (len(survey), 14)
    assert description["left_out"] == {
        "blank or hidden address": 20,
        "marked as not heard": 10,
        "signal strength out of range": 20,
    }


@pytest.mark.parametrize("separator", [":", "-", ""])
def test_an_address_is_one_emitter_however_it_is_spelt(site, locate, separator):
    address = pl.col("emitter").str.to_uppercase().str.replace_all(":", separator)
    respelt = site.test.to_polars().with_columns(address, ssid="renamed after " + pl.col("scan_id"))
    assert locate(respelt).equals(locate(site.test))


@pytest.mark.parametrize("positions", [True, False], ids=["with positions", "room names alone"])
def test_labelling_left_on_in_a_room(small, fit, positions):
    building, _ = small
    others = simulation.survey(building, 400, devices={"a": 0, "b": 0})
    centre = np.array(building.layout.rooms["north 1"].centroid.coords[0])
    true = simulation.scans_at(building, centre + np.random.default_rng(0).uniform(-1, 1, (30, 2)), seed=1)
    roaming = simulation.walked_survey(building, 1, duration_s=400, seed=2)
    left_on = replace(
        Scans.join([true, roaming]),
        xy=np.tile(centre, (230, 1)),
        room=true.room[:1].repeat(230),
        device=np.full(230, "forgetful", object),
        walk_id=np.full(230, "", object),
        time_ms=1.7e12 + 2000 * np.arange(230),
    )
    table = Scans.join([left_on, others]).to_polars()
    reliability = fit(table if positions else table.drop("x_m", "y_m", "floor"))[1]["reliability"].to_numpy()
    elsewhere = (roaming.room != true.room[0]) & (np.hypot(*(roaming.xy - centre).T) > 8)
    assert (reliability[:30] > 0.5).mean() > 0.8
    assert (reliability[30:230][elsewhere] < 0.5).mean() > 0.9
    assert reliability[30:230][elsewhere].mean() < 0.15


def test_a_walk_whose_end_is_elsewhere(small, fit):
    building, survey = small
    walk = simulation.walked_survey(building, 1, duration_s=100, seed=3)
    xy = walk.xy.copy()
    xy[30:, 0] = (xy[30:, 0] + 16) % 32
    reliability = fit(Scans.join([replace(walk, xy=xy), survey]))[1]["reliability"].to_numpy()
    assert (reliability[:30] > 0.5).mean() > 0.8
    assert (reliability[30:50] < 0.5).mean() > 0.9


def test_a_device_whose_headings_are_off_is_named_and_can_be_taken_out(small, run, fit, locate):
    building, survey = small
    walks = simulation.walked_survey(building, 3, scan_interval_s=3.0, devices={"askew": 0}, seed=4)
    start = walks.xy[::20].repeat(20, 0)
    turned = replace(walks, xy=start + (walks.xy - start) @ [[0, 1], [-1, 0]], time_ms=walks.time_ms + 864e5)
    fit(survey)
    before = locate(walks, "new.radiomap")
    table = Scans.join([survey, turned]).to_polars()
    assert [device["name"] for device in fit(table)[0]["devices"] if device["doubtful"]] == ["askew"]
    assert "askew" in run("inspect new.radiomap").out
    fit(table.filter((pl.col("device") != "askew") | (pl.col("time_ms") < turned.time_ms.min())))
    assert locate(walks, "new.radiomap").equals(before)


def test_a_deaf_phone_is_located(office, office_map, fit, locate):
    deaf = simulation.walked_survey(office.building, 16, devices={"deaf": -20}, seed=1)
    deaf = deaf[deaf.readings.counts > 0]  # a long table has no row for a scan that heard nothing
    assert len(deaf.readings.emitter) < 0.6 * len(office.test.readings.emitter)
    fit(office.survey, "--method wknn")
    assert error_m(locate(deaf, office_map), deaf) < min(4, error_m(locate(deaf, "new.radiomap"), deaf) / 2)


def test_a_deaf_phone_is_no_change_in_the_building(office, office_map, run):
    deaf = simulation.walked_survey(office.building, 16, devices={"deaf": -20}, seed=1)
    assert len(deaf.readings.emitter) < 0.6 * len(office.test.readings.emitter)
    report = json.loads(run(f"update {office_map} {saved(unlabelled(deaf))} --dry-run --json").out)
    assert any(source["used"] for source in report["sources"])
    assert not report["stale"] and report["emitters"] == []
