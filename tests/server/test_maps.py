"""What a process holds of many venues."""

import weakref

import pytest

from radiotread.core.walk import Motion
from radiotread.server.errands import import_map
from radiotread.server.live.devices import Live
from radiotread.server.maps import Maps
from radiotread.store.database import connect, migrate
from radiotread.store.tokens import ADMIN


@pytest.fixture
def holding(map_file, tmp_path):
    """Maps with room for some of the venues a to d, and their live devices."""
    migrate(engine := connect(f"sqlite:///{tmp_path}/db"))
    for venue in "abcd":
        import_map(engine, venue, "map", map_file.read_bytes())
    live = Live()
    yield lambda room: (Maps(engine, live, room * map_file.stat().st_size), live)
    engine.dispose()


def held(maps):
    return "".join(filter(maps.loaded, "abcd"))


def test_the_longest_unused_map_makes_room_and_asking_for_a_version_loads_none(holding):
    maps, _ = holding(2)
    for venue in "abac":
        maps.require(venue)
    assert maps.version("d") == 1
    assert held(maps) == "ac"


def test_a_venue_with_a_live_device_keeps_its_map_while_idle_ones_can_go(holding):
    maps, live = holding(2)
    live.admit("a", "phone", ADMIN.id)
    for venue in "abcd":
        maps.require(venue)
    assert held(maps) == "ad"


def test_live_devices_do_not_keep_maps_past_the_limit_and_are_still_followed(holding, site):
    maps, live = holding(0.5)
    device, first = live.admit("a", "phone", ADMIN.id), weakref.ref(maps.require("a").radio_map)
    device.feed(first(), site.test[:1], Motion())
    fix = device.fix
    maps.require("b")
    assert (first(), held(maps), device.fix) == (None, "b", fix)
    device.feed(maps.require("a").radio_map, site.test[1:2], Motion())
    assert device.fix.reason is None
    assert device.fix != fix
