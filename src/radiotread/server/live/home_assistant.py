"""The topics that are published, and the messages by which Home Assistant discovers a room sensor for each tag."""

import re
from importlib.metadata import version
from typing import Any

from radiotread.server.live.watchlist import Tag

_STATE = (
    "{{ value_json.zones[0] if value_json.zones else value_json.room or ('home' if value_json.heard else 'not_home') }}"
)


def fix_topic(venue: str, device: str) -> str:
    return f"radiotread/{_level(venue)}/{_level(device)}"


def event_topic(venue: str, device: str) -> str:
    return f"{fix_topic(venue, device)}/events"


def status_topic(venue: str) -> str:
    return f"radiotread/{_level(venue)}/server/status"


def discovery_topic(venue: str, device: str | None) -> str:
    """Without a device, the pattern that matches all of the venue's."""
    return f"homeassistant/sensor/radiotread_{_slug(venue)}/{_slug(device) if device else '+'}/config"


def discovery(venue: str, tag: Tag) -> dict[str, Any]:
    identifier = f"radiotread_{_slug(venue)}__{_slug(tag.id)}"
    return {
        "name": "Room",
        "unique_id": f"{identifier}__room",
        "icon": "mdi:map-marker",
        "state_topic": fix_topic(venue, tag.id),
        "value_template": _STATE,
        "json_attributes_topic": fix_topic(venue, tag.id),
        "availability_topic": status_topic(venue),
        "device": {"identifiers": [identifier], "name": tag.name or tag.id},
        "origin": {"name": "radiotread", "sw_version": version("radiotread")},
    }


def _level(name: str) -> str:
    """Percent-encoded where it could end a level, act as a wildcard, or make a broker drop the connection."""
    return "".join(char if char.isprintable() and char not in "/+#%" else _hex(char, "%") for char in name)


def _slug(name: str) -> str:
    """In the few characters that discovery allows. No two names share a slug, and none has two underscores in a row."""
    return re.sub(r"[^a-zA-Z0-9-]", lambda found: _hex(found[0], "_"), name)


def _hex(char: str, mark: str) -> str:
    return "".join(f"{mark}{byte:02X}" for byte in char.encode())
