"""A real broker on loopback, and a flat with fixed receivers."""

import getpass
import json
import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import radiotread
from radiotread import simulation
from radiotread.store import versions

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")


class Broker:
    """It keeps nothing over a restart."""

    def __init__(self, folder, until):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.until, self.process, self.clients = folder, until, None, []

    def start(self, *settings):
        lines = [
            f"user {getpass.getuser()}",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with (log := self.folder / "mosquitto.log").open("w") as file:
            self.process = subprocess.Popen([MOSQUITTO, "-c", self.folder / "mosquitto.conf"], stderr=file)
        self.until(lambda: "running" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        while self.clients:
            self.clients[-1].disconnect()
            self.clients.pop().loop_stop()
        if self.process:
            self.process.kill()
            self.process.wait()

    def client(self):
        """One that collects what the server publishes in `got`, as (topic, payload, retained)."""
        client, subscribed = Client(CallbackAPIVersion.VERSION2), []
        client.got = []
        client.on_message = lambda _, __, message: client.got.append((message.topic, message.payload, message.retain))
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on = lambda wanted: [payload for topic, payload, _ in list(client.got) if topic == wanted]
        client.json_on = lambda topic: list(map(json.loads, client.on(topic)))
        client.connect("127.0.0.1", self.port)
        client.subscribe([("radiotread/#", 1), ("homeassistant/#", 1)])
        client.loop_start()
        self.clients.append(client)
        self.until(lambda: subscribed)
        return client


@pytest.fixture
def broker(tmp_path, until, require):
    require(MOSQUITTO, "mosquitto")
    yield (broker := Broker(tmp_path, until))
    broker.stop()


@pytest.fixture(scope="session")
def flat():
    """The simulator's emitters stand for the receivers."""
    layout = simulation.Layout(16.0, 10.0, rooms_per_side=2)
    building = simulation.Building.random(layout, floors=1, emitters_per_floor=6, radio=simulation.BLE)
    radio_map = radiotread.fit(simulation.survey(building, 500), building.venue)
    return SimpleNamespace(building=building, radio_map=radio_map, file=versions.packed(radio_map))


@pytest.fixture(scope="session")
def reports():
    def reports(scans):
        """Each scan as a (time, receiver, dBm) for each of its readings."""
        readings = scans.readings
        columns = scans.time_ms[readings.row], scans.emitters[readings.emitter], readings.rss_dbm
        return list(zip(*(column.tolist() for column in columns), strict=True))

    return reports
