"""Map files that are whole, and whose contents make no sense."""

import json
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

MODEL, TILES, SCANS = "layers.0.model", "layers.0.model.tiles", "samples.scans"
COMMANDS = "locate {} test.csv", "track {} test.csv", "inspect {}", "update {} test.csv --dry-run"


def craft(place, change):
    """Change one value of the site's map. A function is given the array or manifest entry that is there."""
    arrays = dict(np.load("site.radiomap"))
    manifest = json.loads(arrays["manifest"].tobytes())
    *path, last = [int(step) if step.isdigit() else step for step in place.split(".")]
    parent = reduce(lambda node, step: node[1][step], path, manifest["content"])[1]
    if not callable(change):
        parent[last] = change
    elif parent[last][0] == "narrowed":
        _, dtype, key = parent[last]
        parent[last], arrays[key] = ["array", key], change(arrays[key].astype(dtype))
    elif parent[last][0] in ("array", "texts"):
        arrays[parent[last][-1]] = change(arrays[parent[last][-1]])
    else:
        parent[last] = change(parent[last])
    with Path("crafted.radiomap").open("wb") as file:
        np.savez(file, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    return "crafted.radiomap"


@pytest.mark.parametrize(
    ("place", "change", "cause"),
    [
        ("layers", 7, "RadioMap.layers has the wrong type"),
        ("layers", ["tuple", []], "a RadioMap"),
        ("method", "rooms", "a RadioMap"),
        ("notes", ["tuple", ["\ud800"]], "surrogates"),
        ("notes", reduce(lambda inner, _: ["tuple", [inner]], range(100), ""), "RadioMap.notes"),
        ("gait.north", float("nan"), "Gait.north"),
        ("layers.0.settings.reach_m", 1e9, "a Layer"),
        ("layers", lambda layers: ["tuple", layers[1] * 1000], "used twice"),
        (f"{MODEL}.outline", lambda outline: outline[1:], "a MeasurementModel"),
        (f"{TILES}.emitter", lambda emitters: emitters + 1000, "a Tiles"),
        (f"{TILES}.emitter", lambda emitters: emitters.astype(np.uint64), "Tiles.emitter"),
        (f"{TILES}.xy", lambda xy: xy + 1e9, "a RadioMap"),
        (f"{TILES}.xy", lambda xy: np.zeros((10**12, 0)), "too long"),
        (f"{TILES}.scales", lambda scales: scales * np.nan, "Tiles.scales"),
        (f"{TILES}.starts", lambda starts: starts[::-1], "a Tiles"),
        (f"{MODEL}.novelty", lambda novelty: novelty[1:], "novelty has the wrong type or shape"),
        (f"{SCANS}.readings.offsets", lambda offsets: offsets * 10**9, "a Readings"),
        (f"{SCANS}.device", lambda numbers: numbers + 99, "out of bounds"),
        ("samples.corrected_xy", lambda xy: xy.astype(np.float16), "Samples.corrected_xy"),
        ("rooms.numbers", lambda numbers: -numbers, "a Places"),
    ],
)
def test_every_command_refuses_it_in_one_line(run, place, change, cause):
    crafted = craft(place, change)
    for command in COMMANDS:
        [line] = run(command.format(crafted), status=1).err.splitlines()
        assert "is not a radio map" in line and cause in line


def test_nesting_deeper_than_the_stack_is_refused(run):
    with Path("deep.radiomap").open("wb") as file:
        np.savez(file, manifest=np.frombuffer(b"[" * 100_000, np.uint8))
    assert "is not a radio map" in run("inspect deep.radiomap", status=1).err


def test_a_change_that_makes_sense_is_kept(run):
    assert "Resurveyed" in run(f"inspect {craft('notes', ['tuple', ['Resurveyed']])}").out
