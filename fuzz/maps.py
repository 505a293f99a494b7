"""Run the commands on well-formed map files with senseless contents. A traceback, or running out of 4 GB, is a finding.

uv run fuzz/maps.py [SECONDS [FIRST_SEED]]

Mutating bytes would seldom get past the zip's checksums, so this changes one value or array of the manifest at a time.
"""

import contextlib
import io
import itertools
import json
import resource
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import radiotread
from radiotread import cli, simulation
from radiotread.evaluation.trials import unlabelled
from radiotread.formats.writing import write_table

VALUES = [None, True, 0, -1, 1, 1e-300, 0.5, 10**6, 10**9, 10**14, -1e14, 10**30, float("nan"), "", "rooms", "\ud800"]
VALUES += [[], ["tuple", []], ["dict", {}], ["array", "0"], ["Frame", {"lat": 90, "lon": 0}]]
EDITS = [
    *(lambda a, kind=kind: a.astype(kind) for kind in ("?", "i1", "u8", "i8", "f2", "f4", ">f8", "g", "c8", "U3")),
    *(lambda a, by=by: (a * by).astype(a.dtype) for by in (0, -1, 1e-30, 300, 1e6, 1e12, np.nan)),
    *(lambda a, new=new: np.append(new, a.flat[1:]).astype(a.dtype).reshape(a.shape) for new in (-1, 4e4, 1e9, np.inf)),
    *(lambda a, at=at: a[at] for at in (slice(0), slice(1), slice(1, None), slice(None, None, -1), None)),
    lambda a: a.T,
    lambda a: a + 30_000,
    lambda a: np.ones_like(a),
    lambda a: np.zeros((10**12, 0), a.dtype),
]


def sound_maps():
    """One of each kind of model and memory. Also writes the walks that the commands are given."""
    building = simulation.Building.random(simulation.Layout(24.0, 14.0, 3), floors=2, emitters_per_floor=6)
    survey, crowd = simulation.walked_survey(building, 8), unlabelled(simulation.walked_survey(building, 3, seed=1))
    write_table(crowd.to_polars(), "walks.csv")
    maps = [radiotread.fit(survey, building.venue, method) for method in ("default", "swsample", "fgrid", "knn")]
    maps += [radiotread.update(maps[0], crowd, method)[0] for method in ("default", "dbscan", "dbscan:printed")]
    for radio_map in [*maps, radiotread.fit(replace(survey, xy=survey.xy * np.nan))]:
        radio_map.save("sound")
        yield dict(np.load("sound"))


def slots(node, path=""):
    """Every place in a manifest that holds a value, with a name that the like places share."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        name = f"{path}.{key}" if isinstance(key, str) and " " not in key and ":" not in key else path
        if isinstance(node, dict) or isinstance(value, list):
            yield name, node, key
        if isinstance(value, dict | list):
            yield from slots(value, name)


def craft(arrays, rng):
    """Write a spoilt copy of a map, and say what was spoilt."""
    manifest = json.loads(arrays["manifest"].tobytes())
    found = list({slot[0]: slot for slot in slots(manifest["content"])}.values())
    name, node, key = found[rng.integers(len(found))]
    match node[key]:
        case ["array" | "narrowed" | "texts" | "bytes" | "geometry", *_, array] if rng.random() < 0.9:
            with np.errstate(all="ignore"), contextlib.suppress(ValueError, OverflowError):
                arrays = arrays | {array: EDITS[rng.integers(len(EDITS))](arrays[array])}
        case _:
            node[key] = VALUES[rng.integers(len(VALUES))]
    with Path("crafted.radiomap").open("wb") as file:
        np.savez(file, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    return name


def commands(radio_map):
    default = radio_map.method == "default"
    yield "locate crafted.radiomap walks.csv --json"
    yield "inspect crafted.radiomap --json"
    yield f"track crafted.radiomap walks.csv --json --method {'default' if default else 'kalman'}"
    yield f"update crafted.radiomap walks.csv --json --dry-run --method {'default' if default else 'dbscan'}"


def attempt():
    try:
        radio_map = radiotread.RadioMap.load("crafted.radiomap")
    except radiotread.RadiotreadError as refusal:
        assert "\n" not in str(refusal)
        return "refused"
    for line in commands(radio_map):
        sys.argv, quiet = ["radiotread", *line.split()], io.TextIOWrapper(io.BytesIO())
        with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet), contextlib.suppress(SystemExit):
            cli.main()
    return "harmless"


def main(seconds=60, first_seed=0):
    maps, outcomes = list(sound_maps()), Counter()
    resource.setrlimit(resource.RLIMIT_DATA, (4 * 10**9, 4 * 10**9))
    warnings.simplefilter("ignore")
    end = time.monotonic() + seconds
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first_seed)):
        name = craft(maps[seed % len(maps)], np.random.default_rng(seed))
        try:
            outcomes[attempt()] += 1
        except Exception:
            outcomes["findings"] += 1
            print(f"seed {seed}, {name}, {sys.argv[1]}:\n{traceback.format_exc(-2)}")
    print(dict(outcomes))
    return bool(outcomes["findings"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sys.exit(main(*map(int, sys.argv[1:])))
