import asyncio
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.core.readings import Readings
from radiotread.server.routes.locating import _with_others

WALKED = "time_ms", "device", "walk_id"
LABELLED = *WALKED, "x_m", "y_m", "floor"
READINGS = [{"emitter": "aa:bb:cc:00:00:01", "rss_dbm": -50}]


def test_locate_gives_the_librarys_fixes_singly_and_in_a_batch_and_stores_nothing(server, site, sent):
    own = site.test.readings
    ages_ms = np.random.default_rng(0).uniform(0, 20_000, len(own.emitter)).astype(np.float32)
    scans = replace(site.test, readings=Readings(own.offsets, own.emitter, own.rss_dbm, ages_ms))[:8]
    expected, venue = radiotread.locate(site.radio_map, scans).to_polars().to_dicts(), server.venue("default")
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda scan: venue.ok("POST", "/locate", json={"scans": [scan]}), sent(scans, "scan_id"))
        singly = [reply["fixes"][0] for reply in replies]
    for fixes in (singly, venue.ok("POST", "/locate", json={"scans": sent(scans, "scan_id")})["fixes"]):
        for fix, row in zip(fixes, expected, strict=True):
            assert {name: fix[name] for name in row} == pytest.approx(row, abs=0.02)
    for readings in ([], READINGS):
        (fix,) = venue.ok("POST", "/locate", json={"scans": [{"readings": readings}]})["fixes"]
        assert fix["reason"]
        assert fix["x_m"] is None
    assert venue.ok("POST", "/locate", json={"scans": []})["fixes"] == []
    assert venue.ok("GET")["scan_count"] == 0


def test_requests_that_are_located_together_each_get_their_own_fix(site, sent):
    scans = [scan["readings"] for scan in sent(site.test[:6])]
    scans[2:2] = [[], [{"emitter": "elsewhere", "rss_dbm": 0}, *scans[0][:1]]]

    async def all_at_once():
        return await asyncio.gather(*(_with_others(site.radio_map, scan) for scan in scans))

    for fix, scan in zip(asyncio.run(all_at_once()), scans, strict=True):
        alone = radiotread.locate(site.radio_map, {one["emitter"]: one["rss_dbm"] for one in scan})
        assert fix == pytest.approx(alone, abs=0.01)


def test_a_retry_is_stored_once_but_like_scans_of_two_devices_are_both_kept(venue):
    timed = [{"readings": READINGS, "time_ms": 1.8e12, "device": device} for device in "ab"]
    for batch in (timed, [{"readings": READINGS}] * 3, [{"readings": READINGS}]):
        assert venue.ok("POST", "/scans", json={"scans": batch})["stored"] == len(batch)
        assert venue.ok("POST", "/scans", json={"scans": batch})["duplicates"] == len(batch)
    assert venue.ok("GET")["scan_count"] == 6


def test_hidden_and_opted_out_networks_are_counted_and_not_stored(venue):
    readings = [*READINGS, {"emitter": "", "rss_dbm": -60}, {"emitter": "b", "rss_dbm": -60, "ssid": "home_nomap"}]
    assert sum(venue.ok("POST", "/scans", json={"scans": [{"readings": readings}]})["left_out"].values()) == 2
    assert venue.get("/scans").json()["wifi"] == {"aa:bb:cc:00:00:01": -50}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON"),
        ('{"scans": [{"readings": [{"emitter": "a", "rss_dbm": NaN}]}]}', "scans.0.readings.0.rss_dbm"),
        ('{"scans": [{"readings": [], "time_ms": 1700000000}]}', "seconds"),
        ('{"scans": [{"readings": [], "x_m": 1}]}', "y_m"),
        ('{"scans": [{"readings": [], "x": 1, "y": 2}]}', "scans.0.x"),
        ('{"scans": [{"readings": [], "device": "\\ud800"}]}', "device"),
        ('{"scans": [{"readings": [], "x_m": 1, "y_m": 1}, {"readings": [], "lat": 1, "lon": 1}]}', "one kind"),
    ],
)
def test_a_malformed_request_is_refused_by_name(venue, body, cause):
    reply = venue.post("/scans", content=body)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_an_upload_is_stored_once_and_its_export_reads_back(venue, site, tmp_path):
    scans = site.test[:15]
    file = gzip.compress(scans.to_polars().write_csv().encode())
    assert [venue.ok("POST", "/uploads?name=a.csv.gz", content=file)["stored"] for _ in range(2)] == [15, 0]
    (tmp_path / "export.jsonl").write_bytes(venue.get("/scans").content)
    back = radiotread.read(tmp_path / "export.jsonl")
    assert back.to_polars().sort("scan_id", "emitter").equals(scans.to_polars().sort("scan_id", "emitter"))
    assert venue.post("/uploads?name=b.bin", content=b"\0\1").json()["detail"].startswith("b.bin: ")
    assert venue.post("/uploads?name=../b.csv", content=file).status_code == 422


def test_data_makes_a_map_that_can_be_compared_rolled_back_and_rebuilt(venue, site, sent, until, tmp_path):
    assert venue.post("/locate", json={"scans": []}).status_code == venue.post("/update").status_code == 409
    venue.ok("POST", "/scans", json={"scans": sent(site.survey[:3], *LABELLED)})
    assert "3 usable scans" in venue.finished(venue.ok("POST", "/fit"))["message"]
    venue.ok("POST", "/scans", json={"scans": sent(site.survey[site.survey.device == "a"], *LABELLED)})
    until(lambda: venue.ok("GET")["version"] == 1)

    def located():
        return venue.ok("POST", "/locate", json={"scans": sent(site.test)})["fixes"]

    first = located()
    venue.ok("POST", "/scans", json={"scans": sent(site.survey[site.survey.device == "b"], *LABELLED)})
    until(lambda: venue.ok("GET")["version"] == 2)
    second = located()
    assert np.median(np.hypot(*([(fix["x_m"], fix["y_m"]) for fix in second] - site.test.xy).T)) < 4
    assert venue.ok("GET", "/versions/1/compare/2")["shift_p50_m"] > 0
    (tmp_path / "map").write_bytes(venue.get("/versions/2").content)
    assert set(radiotread.RadioMap.load(tmp_path / "map").samples.scans.device) == {"a", "b"}
    for version, fixes in ((1, first), (2, second)):
        venue.ok("POST", f"/versions/{version}/rollback")
        assert located() == fixes

    assert venue.delete("/scans").status_code == 422
    venue.finished(venue.ok("DELETE", "/scans?device=b"))
    assert [version["version"] for version in venue.ok("GET", "/versions")["versions"]] == [3, 1]
    assert located() == first
    assert {json.loads(line)["device"] for line in venue.get("/scans").text.splitlines()} == {"a"}


def test_a_crowd_updates_an_imported_map_by_itself_and_deleting_reaches_the_import(mapped, site, sent, until, tmp_path):
    crowd = simulation.walked_survey(site.building.changed(replaced=0.2), 30, devices=dict.fromkeys("cdef", 0), seed=3)
    mapped.ok("POST", "/scans", json={"scans": sent(crowd, *WALKED)})
    job = mapped.finished({"job": mapped.ok("GET")["job"]["id"]})
    assert (job["kind"], job["version"]) == ("update", 2), job
    changes = mapped.ok("GET", "/versions")["versions"][0]["summary"]["emitter_changes"]
    assert "new" in {change["change"] for change in changes}

    job = mapped.finished(mapped.ok("DELETE", "/scans?device=b"))
    (tmp_path / "map").write_bytes(mapped.get(f"/versions/{job['version']}").content)
    rebuilt = radiotread.RadioMap.load(tmp_path / "map")
    assert set(rebuilt.samples.scans.device) & {"a", "b"} == {"a"}
    assert set(rebuilt.layers[0].emitters) - set(site.building.emitters)  # what the crowd taught is still there
