"""Logs of what ESPresense, Theengs Gateway or OpenMQTTGateway published, as mosquitto_sub prints them."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from radiotread.core.scans import Scans
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.files import plain_name
from radiotread.formats.messages import reading_in
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables import columns
from radiotread.formats.tables.table import Table

_TOPIC = re.compile(
    rb'(?m)^([\d:T.+Z-]+[ \t])?(espresense/devices/|[^\s{"]+/BTtoMQTT)[^{\n]*[ \t]\{'
    rb'|"topic": ?"[^"]*(espresense|BTtoMQTT)'
)
_LINE = re.compile(r"(?:([\d:T.+Z-]++)[ \t])?([^{]+)[ \t](\{.*)")


def is_log(head: bytes, context: Context) -> bool:
    """By a topic, or else by a first line that has no more than a message's payload."""
    if _TOPIC.search(head):
        return True
    first = _object(head.lstrip().partition(b"\n")[0].decode(errors="replace"))
    if context.columns or not isinstance(first.get("id"), str) or "rssi" not in first:
        return False
    own = {"rss_dbm", "time_ms", *["emitter"] * ("rssi@1m" in first or "distance" in first)}
    return columns.roles(list(first), {}).keys() <= own


def read_log(text: bytes, path: Path, context: Context) -> Scans:
    context.note("format", "MQTT messages of fixed receivers")
    rows = []
    for line in filter(None, map(str.strip, text.decode().split("\n"))):
        time, topic, payload = _parts(line)
        if not topic:
            topic = f"espresense/devices//{plain_name(path).stem}"
            context.warn(
                "Only a message's topic names its receiver, so each file without topics was taken for one receiver "
                "of the file's name: record with mosquitto_sub -F %J, or if a phone heard these, "
                + columns.advice("emitter=id")
            )
        if message := reading_in(topic, payload.encode()):
            rows.append({"time": time, "receiver": message.receiver, "tag": message.ids[0], "rssi": message.rss_dbm})
        else:
            context.skip("message that is not a reading")
    if not rows:
        raise Unrecognised("none of its messages is a reading")
    return table_scans(Table.of_rows(rows, context.plain(timed=True)))


def _parts(line: str) -> tuple[Any, str, str]:
    """The time, the topic and the payload."""
    if found := _LINE.fullmatch(line):
        return found[1], found[2], found[3]
    if not (fields := _object(line)):
        return None, "?", ""
    # mosquitto_sub has written both Z and an offset.
    time = next(
        (
            str(fields[name]).replace("Z+", "+").replace("Z-", "-")
            for name in ("tst", "timestamp", "time")
            if name in fields
        ),
        None,
    )
    if "topic" not in fields:
        return time, "", line
    payload = fields.get("payload", fields)
    return (
        time,
        str(fields["topic"]),
        payload.encode(errors="replace").decode() if isinstance(payload, str) else json.dumps(payload),
    )


def _object(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line), dict):
            return value
    return {}
