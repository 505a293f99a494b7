"""The public data sets that several benchmarks use."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from radiotread import Walk, from_records, read, read_walks
from radiotread.core.emitters import normalised
from radiotread.core.frames import Frame
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.venue import Floor, Venue
from radiotread.core.walk import gathered


def hall_venue(folder: Path) -> Venue:
    """One room, with the receivers as its anchors."""
    receivers = json.loads((folder / "cnf/tetam.dev").read_text().splitlines()[0].removeprefix("Dongles:"))
    anchors = {normalised(name): np.array(about[0][:2]) for name, about in receivers.items()}
    return Venue((Floor(0, rooms={"hall": shapely.box(0, 0, 20.66, 17.64)}, anchors=anchors),))


def hall(folder: Path) -> tuple[Scans, Scans]:
    """The survey and the tracks. A scan is each receiver's mean over one second."""

    def packets(path: Path, *more: str) -> pl.DataFrame:
        names = ["time", "receiver", "tag", "dbm", *more]
        table = pl.read_csv(path, has_header=False, infer_schema=False)
        table = table.select(pl.nth(i).alias(name) for i, name in enumerate(names))
        return table.cast(dict.fromkeys(["time", "dbm", *more], pl.Float64))

    def surveyed(path: Path) -> pl.DataFrame:
        _, x, y, _ = path.stem.split("_")
        return packets(path).with_columns(x=float(x), y=float(y), session=pl.lit(f"{x} {y}"))

    points = pl.concat(map(surveyed, sorted(folder.glob("hst/set_1/*.mbd"))))
    tracks = [packets(path, "x", "y").with_columns(session=pl.lit(path.stem)) for path in folder.glob("trk/*.mbd")]
    receivers = sorted(points["receiver"].unique())

    def scans(table: pl.DataFrame) -> Scans:
        levels = [pl.col("dbm").filter(pl.col("receiver") == name).mean().alias(name) for name in receivers]
        # Signal strengths of 0 and above are the receivers' faults.
        seconds = table.filter(pl.col("dbm") < 0).group_by("session", pl.col("time").floor())
        rows = seconds.agg(pl.mean("x", "y"), *levels).sort("session", "time")
        readings, xy = Readings.from_dense(rows[receivers].to_numpy()), rows["x", "y"].to_numpy()
        return Scans.of(
            readings,
            list(map(normalised, receivers)),
            bluetooth=True,
            xy=xy,
            time_ms=1000 * rows["time"],
            walk_id=rows["session"],
        )

    return scans(points), scans(pl.concat(tracks))


def museum_venue(folder: Path) -> Venue:
    """The beacons, which the table numbers by the last byte of their addresses."""
    beacons = pl.read_csv(folder / "maps/BLE_Locations.csv")
    lat, lon = beacons["Lat", "Lon"].to_numpy().T
    frame, floors = Frame.around(lat, lon), {level: Floor(level) for level in beacons["floor"]}
    for name, level, xy in zip(beacons["bleID"], beacons["floor"], frame.to_metres(lat, lon), strict=True):
        floors[level].anchors[name.replace("BLE", "be:ac:20:23:00:0")] = xy
    return Venue(tuple(floors.values()), frame)


def mall(folder: Path) -> tuple[list[Walk], list[Walk]]:
    """Four fifths of the walks, and the rest. A walk's name decides which it is in."""
    walks = read_walks(folder)
    return [walk for walk in walks if fifth(walk)], [walk for walk in walks if not fifth(walk)]


def fifth(walk: Walk) -> int:
    return zlib.crc32(walk.walk_id.encode()) % 5


def venues(data: Path) -> Iterator[tuple[str, Scans, Scans]]:
    """The name, the survey and the test of each set."""
    for name in "mall", "atrium":
        yield name, *map(wifi, mall(data / name))
    yield "uji", *uji(data / "uji")
    yield "tampere", *(read(data / f"tampere/{part}_rss_21Aug17.csv") for part in ("Training", "Test"))
    for name in "tut1", "tut6", "lib1", "hcxy":
        yield name, *(read(data / f"grids/{name}_{part}.csv") for part in ("survey", "test"))
    yield "ncepu", *(read(*sorted(data.glob(f"ncepu/01/{part}*rss.csv"))) for part in ("trn", "tst"))
    for name, survey, test, _ in anchored(data):
        yield name, survey, test


def anchored(data: Path) -> Iterator[tuple[str, Scans, Scans, Venue]]:
    """The sets whose emitters or receivers have known places."""

    def venue(table: Path, scans: Scans) -> Venue:
        places = pl.read_csv(table).sort("id")["x", "y"].to_numpy()
        names = sorted(scans.emitters, key=lambda name: (len(name), name))
        return Venue((Floor(0, anchors=dict(zip(names, places, strict=True))),))

    survey, test = (read(data / f"flat/{name}_df.csv") for name in ("calibration", "test_robot"))
    yield "flat", survey, test, venue(data / "flat/anchors.csv", survey)
    yield "hall", *hall(data / "hall"), hall_venue(data / "hall")
    scans = read(data / "beacons/rss/lib_rss.csv")
    # An identifier's digits give the phone, the power and the campaign.
    scans = replace(scans, device=np.array([name[0] for name in scans.scan_id], object))
    survey, test = (scans[np.array([name[2] == campaign for name in scans.scan_id])] for campaign in "23")
    yield "beacons", survey, test, venue(data / "beacons/dep/lib.csv", scans)


def wifi(walks: list[Walk]) -> Scans:
    """The labelled Wi-Fi scans."""
    scans = gathered(walks)[0]
    scans = scans.with_emitters(~scans.bluetooth)
    return scans[scans.labelled & (scans.readings.counts > 0)]


def uji(folder: Path) -> tuple[Scans, Scans]:
    survey, test = (read(folder / f"{part}Data.csv") for part in ("training", "validation"))
    return survey[survey.readings.counts > 0], test


def minho(folder: Path) -> dict[str, Scans]:
    """Each survey, by its date."""

    def survey(day: Path) -> Scans:
        lines, places, stamps = (
            (day / f"{name}.csv").read_text().splitlines() for name in ("rssis", "coordinates", "timestamps")
        )
        times_ms = pl.Series(stamps).str.to_datetime("%Y%m%d%H%M%S%3f").dt.epoch("ms")
        return from_records(
            {
                "wifi": {
                    f"ap{name}": float(dbm) for name, dbm in (pair.split(":") for pair in line.split(",") if pair)
                },
                "x_m": float(place.split(",")[0]),
                "y_m": float(place.split(",")[1]),
                "time_ms": time_ms,
            }
            for line, place, time_ms in zip(lines, places, times_ms, strict=True)
        )

    return {day.name: survey(day) for day in sorted(folder.glob("data/site_surveys/*"))}
