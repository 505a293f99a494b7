"""Exports of the Sensor Logger app: one CSV file for each sensor."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats.cleaning import note_opt_outs
from radiotread.formats.context import Context, naming
from radiotread.formats.files import utf8
from radiotread.formats.recordings.assembly import Recording, Timed, burst_ends_ms, gathered, quaternions, series
from radiotread.formats.tables.cells import strings
from radiotread.formats.tables.delimited import delimited
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

FILES = re.compile(
    r"(metadata|annotation|wifi|bluetooth(-[0-9a-f-]+)?|accelerometer|totalacceleration|gravity|gyroscope"
    r"|magnetometer|orientation|barometer)\.csv"
)
_AXES = ("x_m", "y_m", "z_m")  # the roles that columns named x, y and z get


def read_export(files: Mapping[str, bytes], name: str, context: Context) -> Recording:
    """From the export's files, by lower-case name."""
    context.note("format", "Sensor Logger export: Unix time in ns")
    own = Context(skipped=context.skipped)  # the app's headers and units are fixed, whatever the caller's tables use

    def table(file: str, *roles: str, **columns: str) -> tuple[Table, Floats] | None:
        if not files.get(file, b"").strip():
            return None
        with naming(file):
            found = delimited(utf8(files[file]), replace(own, columns=columns))
            found.require(*roles)
            return found, times_ms(found)

    def sensor(file: str, *roles: str) -> Series | None:
        found = table(f"{file}.csv", "time_ms", *roles)
        return found and series(found[1], np.column_stack([found[0].numbers(role) for role in roles]), context)

    wifi, packets = [], []
    if found := table("wifi.csv", "time_ms", "emitter", "rss_dbm"):
        emitter = strings(found[0].cells["emitter"])
        if "ssid" in found[0]:
            note_opt_outs(found[0].cells["ssid"], emitter, context)
        wifi.append(Timed(burst_ends_ms(found[1]), emitter, found[0].numbers("rss_dbm")))
    for file in files:
        if file.startswith("bluetooth") and (found := table(file, "time_ms", "emitter", "rss_dbm", emitter="id")):
            packets.append(Timed(found[1], strings(found[0].cells["emitter"]), found[0].numbers("rss_dbm")))

    about = {}
    if (found := table("metadata.csv")) and len(found[0]):
        about = {header.lower(): str(found[0].texts(column)[0]) for column, header in found[0].headers.items()}
    acceleration = sensor("totalacceleration", *_AXES)
    if acceleration is None and (linear := sensor("accelerometer", *_AXES)) and (gravity := sensor("gravity", *_AXES)):
        # Unless told to standardise, iOS reports both with the opposite sign to Android's.
        opposite = about.get("platform", "").lower() == "ios" and about.get("standardisation", "").lower() != "true"
        acceleration = Series(linear.time_ms, (linear.values + gravity.at(linear.time_ms)) * (-1 if opposite else 1))
    motion = Motion(
        acceleration,
        sensor("gyroscope", *_AXES),
        sensor("magnetometer", *_AXES),
        quaternions(sensor("orientation", "qx", "qy", "qz", "qw")),
        sensor("barometer", "pressure_hpa"),
    )
    marks = table("annotation.csv", "time_ms")
    walk = Walk(name, gathered(wifi, packets, name, about.get("device name", ""), context), motion)
    return Recording(walk, np.sort(marks[1][~np.isnan(marks[1])]) if marks else np.zeros(0))
