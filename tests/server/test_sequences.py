"""Ordinary sequences of requests, after which the right map is in use."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.core.frames import Frame
from radiotread.server import background
from radiotread.server.learning import learn
from radiotread.store import database, jobs, versions
from radiotread.store.database import Conflict, now_ms

BUILDING = simulation.Building.random(emitters_per_floor=16)
CHANGED = BUILDING.changed(replaced=0.3, moved=0.15)
FEET = 3.28


def walks(count, devices, building=BUILDING, seed=0):
    scans = simulation.walked_survey(building, count, scan_interval_s=4, devices=dict.fromkeys(devices, 0), seed=seed)
    return replace(scans, time_ms=scans.time_ms + seed * 1e8, room=np.full(len(scans), "", object))


def unlabelled(scans):
    return replace(scans, xy=np.full_like(scans.xy, np.nan))


def upload(venue, scans, name="scans.csv"):
    return venue.ok("POST", "/uploads", params={"name": name}, content=scans.to_polars().write_csv())


def map_of(venue, version=None):
    reply = venue.get(f"/versions/{version or venue.ok('GET')['version']}")
    assert reply.is_success, reply.text
    return versions.unpacked(reply.content, "it")


def error_m(venue, building=BUILDING):
    test = walks(10, "t", building, seed=99)
    return np.nan_to_num(np.hypot(*(radiotread.locate(map_of(venue), test).xy - test.xy).T), nan=20).mean()


def states(venue):
    return {version["version"]: version["state"] for version in venue.ok("GET", "/versions")["versions"]}


def data(venue):
    return {(row["device"], row["state"]) for row in venue.ok("GET", "/data")["data"]}


def exported(venue, query=""):
    return [json.loads(line) for line in venue.get(f"/scans{query}").text.splitlines()]


def contributor(server, name):
    return server.venue(token=server.venue().ok("POST", "/tokens", json={"name": name})["token"])


@pytest.fixture(scope="module")
def databases():
    """The files that the two fixtures below have made, which later tests start from."""
    return {}


@pytest.fixture
def server(inline, databases, request, tmp_path):
    made = next((name for name in ("mended", "venue") if name in request.fixturenames), None)
    (tmp_path / "radiotread.sqlite").write_bytes(databases.get(made, b""))
    return inline()


def prepared(server, databases, name, scans, tmp_path):
    venue = server.venue()
    if f"{name}.csv" not in [one["name"] for one in venue.get("/uploads").json().get("uploads", ())]:
        upload(venue, scans(), f"{name}.csv")
        server.work()
        database.wipe(server.engine)
        databases[{"survey": "venue", "crowd": "mended"}[name]] = (tmp_path / "radiotread.sqlite").read_bytes()
    return venue


@pytest.fixture
def venue(server, databases, tmp_path):
    """With a map of a survey by one device, as version 1."""
    return prepared(server, databases, "survey", lambda: walks(20, ["surveyor"]), tmp_path)


@pytest.fixture
def mended(server, venue, databases, tmp_path):
    """The building has changed, and a crowd's update is version 2."""
    crowd = [f"crowd-{number}" for number in range(1, 5)]
    prepared(server, databases, "crowd", lambda: unlabelled(walks(40, crowd, CHANGED, seed=1)), tmp_path)
    assert states(venue) == {2: "in use", 1: "earlier"}
    return venue


def test_a_misspelt_or_repeated_parameter_is_refused_and_deletes_nothing(venue):
    for query in ("device=surveyor&rooom=office", "device=surveyor&device=other"):
        assert venue.delete(f"/scans?{query}").status_code == 422
    assert "'radio'" in venue.post("/locate?radio=wifi", json={"scans": []}).json()["detail"]
    assert venue.ok("DELETE", "/scans?device=surveyor&room=office")["deleted"] == 0
    preview = venue.ok("DELETE", "/scans?device=surveyor&preview=true")
    assert preview == {"deleted": 300, "devices": ["surveyor"], "versions": [1], "job": None}
    assert (venue.ok("GET")["scan_count"], states(venue)) == (300, {1: "in use"})


def test_a_rebuild_whose_process_dies_is_tried_again_while_locating_goes_on(server, venue, monkeypatch):
    venue.ok("DELETE", "/scans?walk_id=walk-0-3")
    with monkeypatch.context() as patch:
        patch.setattr(background, "_work", divmod)  # which ends its process with an error
        patch.setattr(jobs, "_LONGEST_PAUSE_MS", 0)
        stop = SimpleNamespace(is_set=lambda: jobs.listed(server.engine, "site")[0]["message"])
        background.run_jobs(server.engine, "", stop)
    assert "trying again" in venue.ok("GET")["job"]["message"]
    assert venue.ok("POST", "/locate", json={"scans": []})["version"] == 1
    assert venue.get("/versions/1").status_code == 409
    server.work()
    assert states(venue) == {2: "in use"}
    assert set(map_of(venue).samples.scans.walk_id) == {f"walk-0-{n}" for n in range(20) if n != 3}


def test_a_map_that_is_imported_again_is_used_again(server):
    venue, file = server.venue(), versions.packed(radiotread.fit(walks(6, "a")))
    assert [venue.ok("POST", "/versions", content=file)["current"] for _ in range(2)] == [1, 1]
    assert venue.ok("DELETE", "/scans?device=a")["deleted"] == 90
    server.work()
    assert states(venue) == {}
    assert venue.ok("POST", "/versions", content=file)["current"] == 2


@pytest.mark.parametrize("expired", [False, True])
def test_a_fit_keeps_what_an_update_mended(server, mended, expired):
    mended.ok("POST", "/versions/1/rollback")
    stale_m = error_m(mended, CHANGED)
    mended.ok("POST", "/versions/2/rollback")
    mended_m = error_m(mended, CHANGED)
    if expired:
        server.expire()
    for seed in (2, 3):
        upload(mended, walks(2, ["surveyor"], CHANGED, seed))
        server.work()
    assert mended.ok("GET")["version"] == 4
    assert error_m(mended, CHANGED) < 1.1 * mended_m < 0.8 * stale_m
    samples = map_of(mended).samples
    assert samples.surveyed.sum() == 360
    assert set(samples.scans.device) == {"surveyor"}  # scans without steps only renew the samples' readings


def test_who_and_when_expire_from_every_version_and_report(server, mended, tmp_path):
    assert "crowd-1" in mended.get("/jobs").text
    assert "walk-1-7" in mended.get("/versions/2/report").text
    size = len(map_of(mended).samples.scans)
    server.expire()
    samples = map_of(mended).samples
    assert len(samples.scans) == size
    assert np.isnan(samples.scans.time_ms[~samples.surveyed]).all()
    files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    for shown in (mended.get("/jobs").content, mended.get("/versions/2").content, files):
        assert b"crowd" not in shown
        assert b"walk-1-" not in shown


def test_deleting_a_device_goes_back_to_before_it_and_keeps_what_expired_data_taught(server, mended):
    server.expire()
    taught = set(map_of(mended).layers[0].emitters)
    later = CHANGED.changed(replaced=0.3, seed=5)
    upload(mended, unlabelled(walks(40, ["x", "y", "z"], later, seed=2)), "later.csv")
    server.work()
    assert set(map_of(mended).layers[0].emitters) != taught
    assert mended.ok("DELETE", "/uploads/3")["versions"] == [3]
    server.work()
    assert states(mended) == {4: "in use", 2: "earlier", 1: "earlier"}
    assert set(map_of(mended).layers[0].emitters) == taught


def test_deleting_a_surveyed_walk_keeps_what_expired_data_taught(server, mended):
    server.expire()
    before_m = error_m(mended, CHANGED)
    mended.ok("DELETE", "/scans?walk_id=walk-0-3")
    server.work()
    assert states(mended) == {3: "in use"}
    assert "walk-0-3" not in map_of(mended).samples.scans.walk_id
    assert error_m(mended, CHANGED) < 1.15 * before_m


def test_a_deleted_device_leaves_no_trace_in_any_process(server, venue, inline, sent, tmp_path):
    other, scan = inline(), sent(walks(1, "x", seed=4)[:1])
    other.venue().ok("POST", "/track", json={"device": "vanishing", "scans": scan})
    other.venue().ok("POST", "/label", json={"device": "vanishing", "room": "den of vanishing"})
    upload(venue, walks(3, ["vanishing"], seed=1), "vanishing.csv")
    server.work()
    assert venue.ok("DELETE", "/scans?device=vanishing")["versions"] == [2]
    other.service.forget_erased()
    assert other.venue().ok("GET", "/devices")["devices"] == []
    assert not [path.name for path in tmp_path.iterdir() if b"vanishing" in path.read_bytes()]


def test_a_rollback_lasts_through_new_labels_and_a_running_fit_until_the_data_is_asked_for(server, mended):
    upload(mended, walks(3, ["surveyor"], seed=2))
    mended.ok("POST", "/fit")
    running = jobs.claim(server.engine)
    mended.ok("POST", "/versions/1/rollback")
    with pytest.raises(Conflict):
        learn(server.engine, running)
    server.work()
    assert states(mended) == {3: "in use", 2: "rolled back", 1: "earlier"}
    assert set(map_of(mended).layers[0].emitters) <= set(BUILDING.emitters)
    assert mended.ok("GET", "/emitters")["emitters"] == []
    assert mended.ok("GET")["rejected"] == 600 == mended.ok("POST", "/data/restore")["restored"]
    server.work()
    changes = mended.ok("GET", "/emitters")["emitters"]
    assert {change["version"] for change in changes} == {4}
    assert len({change["emitter"] for change in changes}) == len(changes)


def test_labels_in_feet_are_held_back_and_an_honest_contributors_are_still_learnt(server, venue):
    before_m, wrong = error_m(venue), walks(60, "pqrstu", seed=1)
    upload(contributor(server, "Bob"), replace(wrong, xy=wrong.xy * FEET))
    upload(contributor(server, "Ann"), walks(3, ["ann"], seed=2))
    server.work()
    assert states(venue) == {3: "held back", 2: "in use", 1: "earlier"}
    assert error_m(venue) < 1.1 * before_m
    assert {(row["who"], row["state"]) for row in venue.ok("GET", "/data")["data"]} == {
        ("admin", "learnt"),
        ("Ann", "learnt"),
        ("Bob", "rejected"),
    }
    state = venue.ok("GET")
    assert (state["held"], state["job"]["outcome"]) == (1, "held back")
    assert "units" in state["job"]["message"]


def test_a_token_is_one_contributor_to_an_update_however_many_names_it_uses(server, venue, monkeypatch):
    given = []

    def update(radio_map, data):
        given.extend(data)
        return radiotread.update(radio_map, data)

    monkeypatch.setattr("radiotread.server.learning.updating.update", update)
    upload(contributor(server, "Bob"), unlabelled(walks(6, "pqrstu", seed=1)))
    upload(venue, unlabelled(walks(2, "vw", seed=2)))
    server.work()
    (scans,) = given
    assert (len(set(scans.device)), len(set(scans.walk_id))) == (3, 8)


def test_another_sites_file_is_held_back_and_can_be_accepted_or_removed(server, venue):
    elsewhere = walks(40, "e", simulation.Building.random(seed=7), seed=1)
    number = upload(venue, replace(elsewhere, xy=elsewhere.xy + 300), "other site.csv")["upload"]
    server.work()
    held, _ = venue.ok("GET", "/versions")["versions"]
    assert (held["state"], held["parent"], "another site" in held["reason"]) == ("held back", 1, True)
    assert venue.ok("POST", "/versions/2/accept")["current"] == 2
    assert data(venue) == {("surveyor", "learnt"), ("e", "learnt")}
    assert venue.ok("DELETE", f"/uploads/{number}")["deleted"] == 600
    server.work()
    assert [one["name"] for one in venue.ok("GET", "/uploads")["uploads"]] == ["survey.csv"]
    assert set(map_of(venue).samples.scans.device) == {"surveyor"}


def test_accepting_a_held_map_does_not_undo_a_rollback(server, mended):
    upload(mended, walks(5, "e", simulation.Building.random(seed=7), seed=2))
    server.work()
    mended.ok("POST", "/versions/1/rollback")
    assert (states(mended)[3], mended.post("/versions/3/accept").status_code) == ("held back", 409)
    assert [one["version"] for one in mended.ok("DELETE", "/versions/3")["versions"]] == [2, 1]


def test_the_same_scans_with_other_labels_do_not_overwrite_the_first(server, venue):
    survey = walks(20, ["surveyor"])
    first = exported(venue)
    again = [upload(venue, replace(survey, xy=survey.xy * FEET), "feet.csv") for _ in range(2)]
    assert [receipt["stored"] for receipt in again] == [300, 0]
    venue.ok("DELETE", f"/uploads/{again[0]['upload']}")
    assert exported(venue) == first


@pytest.mark.parametrize("timed", [True, False])
def test_a_table_is_stored_once_under_any_name_and_in_any_order_of_cut_and_whole(server, timed):
    scans = walks(2, "a")
    scans = replace(scans, walk_id=np.full(30, "", object), time_ms=scans.time_ms if timed else np.full(30, np.nan))
    venue, parts = server.venue(), {"cut: 12.30.csv": scans[:20], ".whole.csv": scans, "é" * 200 + " (1).csv": scans}
    receipts = [upload(venue, part, name) for name, part in parts.items()]
    assert [(receipt["stored"], receipt["upload"]) for receipt in receipts] == [(20, 1), (10, 2), (0, None)]
    assert venue.ok("DELETE", "/uploads/1")["deleted"] == 0
    assert [(one["name"], one["scans"]) for one in venue.ok("GET", "/uploads")["uploads"]] == [(".whole.csv", 30)]


def trace(walk):
    """A walk as the Indoor Location Competition's app writes it, with a waypoint at every fifth scan."""
    lines, scans = [], walk.scans
    for time_ms, row in zip(walk.motion.acceleration.time_ms, walk.motion.acceleration.values, strict=True):
        lines.append((time_ms, "TYPE_ACCELEROMETER", *row.round(2), 3))
    for row in range(0, len(scans), 5):
        lines.append((scans.time_ms[row], "TYPE_WAYPOINT", *scans.xy[row].round(3)))
    for row, emitter, rss in zip(scans.readings.row, scans.readings.emitter, scans.readings.rss_dbm, strict=True):
        lines.append(
            (scans.time_ms[row], "TYPE_WIFI", "net", scans.emitters[emitter], int(rss), 2412, int(scans.time_ms[row]))
        )
    return ["\t".join(map(str, (int(line[0]), *line[1:]))) + "\n" for line in sorted(lines, key=lambda line: line[0])]


@pytest.mark.parametrize("order", [1, -1])
def test_a_recording_cut_inside_a_scan_and_the_whole_one_make_one_walk(server, order):
    lines = trace(simulation.walk(BUILDING, 60))
    cut = [row for row, line in enumerate(lines) if "WIFI" in line][200]
    assert "WIFI" in lines[cut - 1]
    whole, both = server.venue("whole"), server.venue("both")
    whole.ok("POST", "/uploads?name=walk.txt", content="".join(lines))
    for name, part in zip(("walk.txt", "walk (1).txt"), (lines[:cut], lines)[::order], strict=True):
        both.ok("POST", "/uploads", params={"name": name}, content="".join(part))
    for query in ("", "?of=waypoints"):
        got, expected = ([row | {"scan_id": ""} for row in exported(venue, query)] for venue in (both, whole))
        assert got == expected != []


def test_a_label_goes_by_the_scans_own_time_and_can_be_moved_and_taken_back(server, venue, sent):
    heard, ann = sent(walks(1, "x", seed=4)), contributor(server, "Ann")

    def send(row, after_s):
        ann.ok("POST", "/track", json={"device": "ann", "scans": [heard[row] | {"time_ms": now_ms() + 1000 * after_s}]})

    def labels():
        return [(scan.get("x_m"), scan.get("room")) for scan in exported(venue, "?device=ann")]

    send(0, 0)
    mark = ann.ok("POST", "/label", json={"device": "ann", "x_m": 3, "y_m": 4, "room": "Hall", "seconds": 600})["mark"]
    for row, after_s in enumerate((-300, 1, 2, 700), 1):
        send(row, after_s)
    assert labels() == [(None, None)] * 2 + [(3, "Hall")] * 2 + [(None, None)]
    assert contributor(server, "Bob").delete(f"/marks/{mark}").status_code == 404

    assert ann.ok("PATCH", f"/marks/{mark}", json={"x_m": 5, "y_m": 6})["scans"] == 2
    server.work()
    samples = map_of(venue).samples.scans
    assert samples.xy[samples.room == "Hall"].tolist() == [[5, 6]] * 2
    ann.ok("DELETE", f"/marks/{mark}")
    server.work()
    assert (labels(), ann.ok("GET", "/marks")["marks"]) == ([(None, None)] * 5, [])
    samples = map_of(venue).samples
    assert "ann" not in samples.scans.device[samples.surveyed]


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("imported", [True, False])
def test_rooms_are_one_in_any_letter_case_and_can_be_renamed_merged_and_deleted(server, sent, positions, imported):
    spots = {"Office": (4, 4), "a/b": (20, 4), "den": (44, 4), "hall": (4, 16), "loft": (44, 16)}
    scans = simulation.scans_at(BUILDING, np.repeat(list(spots.values()), 12, 0))
    scans = replace(scans if positions else unlabelled(scans), room=np.repeat(np.array(list(spots), object), 12))
    venue = server.venue()
    if imported:
        venue.ok("POST", "/versions", content=versions.packed(radiotread.fit(scans)))
    else:
        upload(venue, scans[:6])
        upload(venue, replace(scans, room=np.array([room.lower() for room in scans.room], object))[6:])

    def found():
        server.work()
        return [fix["room"] for fix in venue.ok("POST", "/locate", json={"scans": sent(scans[::12])})["fixes"]]

    assert found() == [
        room["room"] for room in sorted(venue.ok("GET", "/rooms")["rooms"], key=lambda r: r["room"] != "Office")
    ]
    venue.ok("PATCH", "/rooms/OFFICE", json={"room": "Study"})
    venue.ok("PATCH", "/rooms/a%2Fb", json={"room": "DEN"})
    assert found() == ["Study", "den", "den", "hall", "loft"]
    venue.ok("POST", "/versions/1/rollback")
    assert venue.ok("DELETE", "/rooms/Loft")["deleted"] == (0 if positions or imported else 12)
    assert found()[:4] == ["Study", "den", "den", "hall"]
    assert "loft" not in found()
    assert [room["room"] for room in venue.ok("GET", "/rooms")["rooms"]] == ["den", "hall", "Study"]


def test_a_device_name_is_its_tokens_until_that_is_withdrawn(server, sent):
    ann, bob, admin = contributor(server, "Ann"), contributor(server, "Bob"), server.venue()
    batch = {"device": "pixel", "scans": sent(walks(1, "x")[:2])}
    ann.ok("POST", "/scans", json=batch)
    server.restart()
    assert [bob.post(path, json=batch).status_code for path in ("/scans", "/track")] == [403, 403]
    upload(bob, walks(1, ["pixel"], seed=1))
    tokens = admin.ok("GET", "/tokens")["tokens"]
    assert [(token["name"], token["devices"]) for token in tokens] == [("Ann", ["pixel"]), ("Bob", ["pixel (Bob)"])]
    assert ann.delete("/uploads/1").status_code == 404

    ann.ok("POST", "/track", json=batch)
    admin.ok("PATCH", f"/tokens/{tokens[0]['id']}", json={"name": "Anne"})
    ann.ok("POST", "/track", json=batch)
    admin.ok("DELETE", f"/tokens/{tokens[0]['id']}")
    contributor(server, "Ann's new one").ok("POST", "/track", json=batch)


def test_a_stray_label_in_degrees_neither_blocks_nor_spoils_the_first_map(server):
    upload(contributor(server, "Bob"), replace(walks(1, ["bob"])[:1], frame=Frame(47, 8)))
    server.work()
    assert server.venue().ok("GET")["job"]["outcome"] == "needs more data"
    upload(contributor(server, "Ann"), walks(6, ["ann"]))
    server.work()
    assert data(server.venue()) == {("ann", "learnt"), ("bob", "rejected")}


def test_a_few_last_labels_are_shown_as_waiting_and_fitted_once_things_are_quiet(server, venue):
    upload(venue, walks(1, ["late"], seed=1))
    assert (venue.ok("GET")["waiting"], jobs.claim(server.engine)) == ({"labelled": 15, "unlabelled": 0}, None)
    server.work()
    assert venue.ok("GET")["waiting"]["labelled"] == 0
    assert "late" in map_of(venue).samples.scans.device
