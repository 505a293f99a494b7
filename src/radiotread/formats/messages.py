"""What fixed receivers publish over MQTT: ESPresense, and Theengs Gateway or OpenMQTTGateway.

A receiver is named only in the topic, and no message has a time.
"""

import json
import re
from typing import Any, NamedTuple

from radiotread.core.emitters import WEAKEST_DBM, normalised
from radiotread.core.receivers import without_key

TOPICS = ("espresense/devices/+/+", "espresense/rooms/+/status", "+/+/BTtoMQTT/#", "home/+/LWT")
_READING = re.compile(r"espresense/devices/([^/]*)/([^/]+)|(?:.*/)?([^/]+)/BTtoMQTT(?:/(?!undecoded$).*)?")
_STATUS = re.compile(r"espresense/rooms/([^/]+)/status|home/([^/]+)/LWT")
_UUID = re.compile(r"(\w{8})-?(\w{4})-?(\w{4})-?(\w{4})-?(\w{12})")
_TEXT = re.compile(r"[^\x00-\x1f\ud800-\udfff]{1,200}")
_LONGEST_BYTES = 10_000


class Message(NamedTuple):
    """A tag that a receiver heard. Its `ids` are safe to show, and the most lasting comes first."""

    receiver: str
    ids: tuple[str, ...]
    rss_dbm: float
    name: str = ""


def reading_in(topic: str, payload: bytes) -> Message | None:
    """None for any other message, and for one that is malformed."""
    if not (found := _READING.fullmatch(topic)) or len(payload) > _LONGEST_BYTES:
        return None
    try:
        fields = json.loads(payload)
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or type(fields.get("rssi")) not in (int, float):
        return None
    names = _ibeacon(fields), fields.get("id"), found[1], fields.get("mac")
    ids = tuple(dict.fromkeys(name for name in map(_shown, names) if normalised(name)))
    receiver = normalised(_shown(found[2] or found[3]))
    if not (ids and receiver and WEAKEST_DBM <= fields["rssi"] < 0):
        return None
    return Message(receiver, ids, float(fields["rssi"]), _shown(fields.get("name")))


def status_in(topic: str, payload: bytes) -> tuple[str, bool] | None:
    """A receiver, and whether it is online."""
    found = _STATUS.fullmatch(topic)
    if found and payload in (b"online", b"offline") and (receiver := normalised(_shown(found[1] or found[2]))):
        return receiver, payload == b"online"
    return None


def _ibeacon(fields: dict[str, Any]) -> str | None:
    """As ESPresense spells it. The address of a phone that acts as a beacon keeps changing."""
    uuid = _UUID.fullmatch(str(fields.get("uuid")))
    if uuid and type(fields.get("major")) is type(fields.get("minor")) is int:
        return f"iBeacon:{'-'.join(uuid.groups())}-{fields['major']}-{fields['minor']}"
    return None


def _shown(value: object) -> str:
    return without_key(value.strip()) if isinstance(value, str) and _TEXT.fullmatch(value) else ""
