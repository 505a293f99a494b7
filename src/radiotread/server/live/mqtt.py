"""The link to an MQTT broker: receivers' messages come in, and adopted devices' fixes and events go out."""

import logging
import secrets
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic_core import to_json

from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fix
from radiotread.core.receivers import tag_id
from radiotread.formats import messages
from radiotread.server import limits
from radiotread.server.live import home_assistant as topics
from radiotread.server.live.devices import Device, Live
from radiotread.server.live.receivers import Receivers
from radiotread.server.live.watchlist import Tag
from radiotread.server.live.zones import Event
from radiotread.server.positions import position
from radiotread.store.tokens import ADMIN

PASSWORD = "RADIOTREAD_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S, _LONGEST_WAIT_S = 30, 5
_AWAY_EVERY_S = 30  # a fix is not retained, so a listener that restarts has to be told again
_QUEUED = 10_000  # events and announcements that wait for a lost broker
_AWAY = Fix(reason="the device has not been heard lately")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None = field(repr=False)

    @classmethod
    def at(cls, url: str, password: str | None) -> Self:
        try:
            parts = urlsplit(url)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            host = ""
        if not host or parts.scheme not in _PORTS or parts.path.strip("/") or parts.query:
            raise RadiotreadError("a broker's URL looks like mqtt://USER@HOST:PORT, or mqtts:// for TLS")
        if parts.password is not None:
            raise RadiotreadError(f"other users can read a command line: put the broker's password in {PASSWORD}")
        if password and not parts.username:
            raise RadiotreadError(f"{PASSWORD} needs a user: name one in the URL, as in mqtt://USER@HOST")
        return cls(host, port, parts.scheme == "mqtts", parts.username and unquote(parts.username), password)


class Bridge:
    """The client has a thread of its own, in which it connects again whenever it must."""

    def __init__(self, broker: Broker, venue: str, live: Live, receivers: Receivers) -> None:
        self.venue = venue
        self.problem: str | None = None
        self._broker, self._live, self._receivers = broker, live, receivers
        self._announced: dict[str, Tag] = {}
        self._published_s: dict[str, float] = {}
        self._connected_s, self._lock = 0.0, threading.Lock()
        client = self._client = Client(CallbackAPIVersion.VERSION2, f"radiotread{secrets.token_hex(6)}")
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._complain(str(sys.exception()))
        client.on_disconnect = lambda *_: self._complain(self.problem or "the connection was lost")
        client.suppress_exceptions = True
        client.max_queued_messages_set(_QUEUED).reconnect_delay_set(1, _LONGEST_WAIT_S)
        client.will_set(topics.status_topic(venue), "offline", qos=1, retain=True)
        client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._client.connect_async(self._broker.host, self._broker.port, _KEEPALIVE_S)
        self._client.loop_start()
        try:
            with self._live.listening(self.venue, self._tell):
                yield
        finally:
            # The broker sends no last will after an orderly goodbye.
            self._client.on_disconnect = None
            self._client.publish(topics.status_topic(self.venue), "offline", retain=True)
            self._client.disconnect()
            self._client.loop_stop()

    def announce(self) -> None:
        """Tell Home Assistant of tags that were adopted, renamed or removed, and of those that are away."""
        if not self.connected:
            return
        with self._lock:
            tags = {tag.id: tag for tag in self._live.watchlist[self.venue].tags.values()}
            for name in self._announced.keys() - tags.keys():
                self._client.publish(topics.discovery_topic(self.venue, name), qos=1, retain=True)
                self._published_s.pop(name, None)
            for name, tag in tags.items() - self._announced.items():
                config = to_json(topics.discovery(self.venue, tag))
                self._client.publish(topics.discovery_topic(self.venue, name), config, qos=1, retain=True)
            self._announced = tags
        # Just after a restart or an outage, nobody has been heard, and nobody has left.
        if time.monotonic() - self._connected_s > limits.SILENT_S:
            present = set(map(tag_id, self._live.visible(self.venue, ADMIN)))
            for name, tag in tags.items():
                if tag_id(name) not in present and time.monotonic() - self._published_s.get(name, 0) > _AWAY_EVERY_S:
                    self._publish(tag, None)

    def _tell(self, device: Device, events: Sequence[Event]) -> None:
        if tag := self._live.watchlist[self.venue].tags.get(device.key):
            for event in events:
                self._client.publish(topics.event_topic(self.venue, tag.id), to_json(event), qos=1)
            if self.connected and not device.ended:
                self._publish(tag, device)

    def _publish(self, tag: Tag, device: Device | None) -> None:
        fix = {"device": tag.id, "name": tag.name, "time_ms": device and device.fix_ms, "heard": bool(device)}
        whereabouts = {**position(device.fix if device else _AWAY), "zones": device.zones if device else []}
        self._client.publish(topics.fix_topic(self.venue, tag.id), to_json(fix | whereabouts))
        self._published_s[tag.id] = time.monotonic()

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            return self._complain(f"it refused the connection: {reason}")
        if self.problem:
            log.warning("MQTT: connected to %s", self._broker.host)
        with self._lock:  # the broker may have lost what it retained
            self.problem, self._announced, self._connected_s = None, {}, time.monotonic()
        client.subscribe([(topic, 0) for topic in (*messages.TOPICS, topics.discovery_topic(self.venue, None))])
        client.publish(topics.status_topic(self.venue), "online", qos=1, retain=True)
        return None

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        topic, payload = message.topic, bytes(message.payload)
        if reading := messages.reading_in(topic, payload):
            if not message.retain:  # which is of any age
                self._receivers.hear(self.venue, [(reading, None)])
        elif status := messages.status_in(topic, payload):
            self._receivers.set_status(self.venue, *status)
        elif message.retain and topic_matches_sub(topics.discovery_topic(self.venue, None), topic):
            # Its tag may have been removed while the broker was out of reach.
            tags = self._live.watchlist[self.venue].tags.values()
            if topic not in (topics.discovery_topic(self.venue, tag.id) for tag in tags):
                client.publish(topic, qos=1, retain=True)

    def _complain(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("MQTT: no link to %s, port %d: %s. Trying again", self._broker.host, self._broker.port, problem)
        self.problem = problem
