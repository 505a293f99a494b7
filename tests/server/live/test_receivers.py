import json

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.core.venue import Floor, Venue
from radiotread.formats.messages import Message
from radiotread.server import limits
from radiotread.server.errands import import_map
from radiotread.server.live import following, receivers
from radiotread.server.live.devices import Live
from radiotread.server.live.watchlist import Tag, Watched
from radiotread.server.maps import Maps
from radiotread.store import receivers as places
from radiotread.store import records
from radiotread.store.database import connect, migrate
from radiotread.store.selection import Selection


def test_one_message_for_each_receiver_is_tracked_as_well_as_whole_scans(venue, flat, reports):
    venue.ok("POST", "/versions", content=flat.file)
    assert venue.ok("PUT", "/tags/AA-BB-CC-00-00-01", json={"name": "Keys"})["name"] == "Keys"
    scans = simulation.walk(flat.building, 90, scan_interval_s=1, seed=1).scans
    rng, errors_m, held = np.random.default_rng(0), [], []
    for row in range(len(scans)):
        messages = [
            {
                "receiver": receiver.upper(),
                "tag": "aabbcc000001",
                "rss_dbm": dbm,
                "time_ms": time_ms - rng.uniform(1, 900),
            }
            for time_ms, receiver, dbm in reports(scans[row : row + 1])
        ]
        venue.ok("POST", "/heard", json={"messages": messages})
        for device in venue.ok("GET", "/devices")["devices"]:  # at the scan before, which these messages completed
            errors_m.append(np.hypot(*((device["fix"]["x_m"], device["fix"]["y_m"]) - scans.xy[row - 1])))
            held.append(errors_m[-1] < device["fix"]["radius_m"])
    assert (device["device"], device["name"]) == ("AA-BB-CC-00-00-01", "Keys")
    library_m = np.hypot(*(radiotread.Tracker(flat.radio_map).feed(scans).xy - scans.xy).T)
    assert len(errors_m) > 80
    assert np.mean(errors_m) < 1.1 * library_m.mean()
    assert np.mean(held) > 0.88
    stale = messages[0] | {"time_ms": scans.time_ms[0]}
    assert venue.ok("POST", "/heard", json={"messages": [stale, messages[0] | {"rss_dbm": 0}]})["left_out"] == {
        "overtaken by later messages": 1,
        "signal strength out of range": 1,
    }


def test_strangers_are_only_listed_and_a_tag_is_not_a_contributors_to_take(server, venue):
    contributor = server.venue(venue.name, venue.ok("POST", "/tokens")["token"])

    def hear(second):
        heard = [("near", "a", -50), ("near", "b", -70), ("far", "a", -90)]
        messages = [{"tag": t, "receiver": r, "rss_dbm": dbm, "time_ms": 1.8e12 + 1000 * second} for t, r, dbm in heard]
        contributor.ok("POST", "/heard", json={"messages": messages})

    for second in range(3):
        hear(second)
    assert [(tag["id"], tag["receiver"]) for tag in venue.ok("GET", "/tags")["heard"]] == [("near", "a"), ("far", "a")]
    assert (venue.ok("GET")["scan_count"], venue.ok("GET", "/devices")["devices"]) == (0, [])
    contributor.ok("POST", "/track", json={"device": "near"})
    venue.ok("PUT", "/tags/near")
    for second in range(3, 6):
        hear(second)
    assert json.loads(venue.get("/scans").text.splitlines()[0])["wifi"] == {"a": -50, "b": -70}
    assert contributor.ok("GET", "/devices")["devices"] == []
    assert contributor.post("/track", json={"device": "near"}).status_code == 403
    assert [tag["id"] for tag in venue.ok("GET", "/tags")["heard"]] == ["far"]
    venue.ok("DELETE", "/tags/NEAR")
    hear(6)
    assert venue.ok("GET", "/devices")["devices"] == []


@pytest.fixture
def engine(tmp_path):
    migrate(engine := connect(f"sqlite:///{tmp_path}/db"))
    yield engine
    engine.dispose()


def test_a_tag_is_followed_but_not_learnt_from_while_a_receiver_is_offline(engine, flat, reports):
    import_map(engine, "v", "map", flat.file)
    live, watched = Live(), Watched()
    watched.tags, live.watchlist._venues = {"keys": Tag("keys", None)}, {"v": watched}
    follower = following.Following(engine, live, Maps(engine, live, 1e9), 0)
    scans = simulation.scans_at(flat.building, [[3, 2]] * 30)
    dead = scans.emitters[scans.readings.emitter[scans.readings.rss_dbm.argmax()]]
    for row in range(30):
        if row in (10, 20):
            follower.receivers.set_status("v", dead, online=row == 20)
        heard = (one for one in reports(scans[row : row + 1]) if one[1] != dead or not 10 <= row < 20)
        follower.hear("v", [(receiver, ["keys"], dbm, 1.8e12 + 1000 * row) for _, receiver, dbm in heard])
        if row == 19:
            fix, (_, scan) = live.get("v", "keys").fix, live.get("v", "keys").latest[-1]
    follower.close()
    assert dead not in scan.emitters
    assert np.hypot(fix.x_m - 3, fix.y_m - 2) < fix.radius_m
    states = {(row["state"], row["reason"]): row["scans"] for row in records.overview(engine, "v", Selection())}
    assert states == {("waiting", None): pytest.approx(18, abs=1), ("rejected", following.OFFLINE): 10}


def test_tags_are_still_heard_when_the_servers_clock_is_set_back(monkeypatch):
    live, watched, scans = Live(), Watched(), []
    watched.tags, live.watchlist._venues = {"keys": Tag("keys", None)}, {"v": watched}
    heard = receivers.Receivers(live.watchlist)
    for second in [*range(3600, 3610), *range(10)]:
        monkeypatch.setattr(receivers, "now_ms", lambda second=second: 1000 * second)
        heard.hear("v", [(Message("hall", ("keys",), -60), None)])
        scans += heard.take()
    assert len(scans) >= 16


def test_the_memory_of_strangers_and_receivers_is_bounded():
    heard = receivers.Receivers(Live().watchlist)
    heard.hear("v", [(Message(str(number), (str(number),), -60), None) for number in range(limits.HEARD + 50)])
    assert len(heard.strangers("v")) == len(heard.statuses("v")) == limits.HEARD


def test_receivers_places_replace_a_maps_anchors(engine):
    old = Venue((Floor(0, anchors={name: np.zeros(2) for name in ("kept", "moved", "removed")}),))
    for name in ("moved", "removed"):
        places.put(engine, "v", name, places.Place(1, 2.0, 3.0, degrees=False))
    assert [places.remove(engine, "v", "removed") for _ in range(2)] == [True, False]
    floors = places.laid_over(engine, "v", old, None).floors
    assert [{name: xy.tolist() for name, xy in floor.anchors.items()} for floor in floors] == [
        {"kept": [0, 0]},
        {"moved": [2, 3]},
    ]
