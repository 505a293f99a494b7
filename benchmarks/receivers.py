"""A real recording of fixed receivers, replayed through a broker at its own pace. Prints a Markdown table.

    uv run benchmarks/receivers.py FLAT_FOLDER

FLAT_FOLDER holds calibration_df.csv, test_robot_df.csv and anchors.csv of Kolakowski's recording of a tag on a robot
(Sensors 21:6270, 2021; doi:10.5281/zenodo.5457591; CC BY 4.0). It needs mosquitto, and takes six minutes. Two servers
listen: one has the surveyed map, and the other only the receivers' places.
"""

import argparse
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from tables import print_head, print_row
from timing.server import serving

from radiotread import Scans, Tracker, fit, from_arrays

VENUES = {"default": "MQTT, on the surveyed map", "anchored": "MQTT, on a map from the receivers' places"}


def recording(path: Path) -> Scans:
    table = pl.read_csv(path, infer_schema_length=None).sort("ts")
    rss, time_ms = table.select("^rssi_.*$"), (table["ts"].to_numpy() / 1e6).round()
    return from_arrays(rss.to_numpy(), rss.columns, xy=table["x", "y"].to_numpy(), time_ms=time_ms)


@contextmanager
def broker() -> Iterator[int]:
    """With no settings, mosquitto listens on the loopback alone."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["/usr/sbin/mosquitto", "-p", str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(1)
            yield port
        finally:
            process.terminate()


def replayed(port: int, test: Scans) -> tuple[dict[str, pl.DataFrame], float]:
    """Each venue's published fixes, and how far the replay's clock was ahead of the recording's.

    Each receiver's reading is a message of its own, at some moment since the scan before.
    """
    fixes, readings = {venue: [] for venue in VENUES}, test.readings
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, got: fixes[got.topic.split("/")[1]].append(json.loads(got.payload))
    client.connect("127.0.0.1", port)
    client.subscribe("radiotread/+/robot")
    client.loop_start()
    early_ms = np.random.default_rng(0).uniform(0, np.median(np.diff(test.time_ms)), len(readings.row))
    sent_ms, ahead_ms = test.time_ms[readings.row] - early_ms, 1000 * time.time() + 1000 - test.time_ms[0]
    for row in np.argsort(sent_ms):
        time.sleep(max(0, (sent_ms[row] + ahead_ms) / 1000 - time.time()))
        message = {"id": "robot", "rssi": round(float(readings.rss_dbm[row]), 2)}
        client.publish(f"espresense/devices/robot/{test.emitters[readings.emitter[row]]}", json.dumps(message))
    time.sleep(2)
    client.disconnect()
    client.loop_stop()
    return {venue: pl.DataFrame(own).drop_nulls("x_m") for venue, own in fixes.items()}, ahead_ms


def print_scores(name: str, fixes: pl.DataFrame, time_ms: np.ndarray, test: Scans) -> None:
    """Each fix against where the robot was at the fix's time."""
    truth = np.column_stack([np.interp(time_ms, test.time_ms, axis) for axis in test.xy.T])
    error_m = np.hypot(*(fixes["x_m", "y_m"].to_numpy() - truth).T)
    held = np.mean(error_m <= fixes["radius_m"].to_numpy())
    print_row(name, [str(len(fixes)), f"{error_m.mean():.2f} m", f"{held:.0%}", f"{fixes['radius_m'].median():.2f} m"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("flat", type=Path, metavar="FLAT_FOLDER")
    flat = parser.parse_args().flat
    radio_map, test = fit(recording(flat / "calibration_df.csv")), recording(flat / "test_robot_df.csv")
    with tempfile.TemporaryDirectory() as folder, broker() as port:
        radio_map.save(map_path := Path(folder, "flat.radiomap"))
        words = map_path, "--mqtt", f"mqtt://127.0.0.1:{port}", "--mqtt-venue"
        with (
            serving(Path(folder, "a"), *words, "default") as one,
            serving(Path(folder, "b"), *words, "anchored") as two,
        ):
            for number, x_m, y_m, _ in pl.read_csv(flat / "anchors.csv").rows():
                two.client.put(f"anchored/receivers/rssi_{number}", json={"x_m": x_m, "y_m": y_m}).raise_for_status()
            two.finish("anchored", "fit")
            for server, venue in zip((one, two), VENUES, strict=True):
                server.client.put(f"{venue}/tags/robot").raise_for_status()
            fixes, ahead_ms = replayed(port, test)
    print_head("The flat, live", ["Fixes", "Mean error", "Within the radius", "Median radius"])
    print_scores("The library, on whole scans", Tracker(radio_map).feed(test).to_polars(), test.time_ms, test)
    for venue, name in VENUES.items():
        print_scores(name, fixes[venue], fixes[venue]["time_ms"].to_numpy() - ahead_ms, test)


if __name__ == "__main__":
    main()
