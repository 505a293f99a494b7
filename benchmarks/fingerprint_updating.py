"""The fingerprint-updating paper's experiment, in simulation and on real data with anchors. Prints Markdown tables.

    uv run python benchmarks/fingerprint_updating.py [--hall FOLDER] [--museum FOLDER]

The hall is the Position-Annotated BLE RSSI Dataset (Daniş et al., 2022; CC0), from
github.com/philotuxo/Position-Annotated-BLE-RSSI-Dataset: a folder with cnf/, hst/ and trk/.
The museum is IPIN 2023 Track 3 (Torres-Sospedra et al., doi:10.5281/zenodo.8362205): a folder with training logs in
training/, and maps/BLE_Locations.csv.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from datasets import hall, hall_venue, museum_venue
from tables import print_head, print_row, summary
from threadpoolctl import threadpool_limits

from radiotread import RadioMap, Scans, Venue, Walk, evaluate, fit, read_walks, update
from radiotread.core.walk import Data, gathered
from radiotread.evaluation.trials import unlabelled
from radiotread.simulation import BLE, Building, Layout, scans_at, survey, walk

# Loud enough to pass the paper's -55 dBm, and as steady as two seconds of packets make a scan.
ANCHOR = replace(BLE, power_dbm=-45.0, fading_db=3.0, missed=0.0)
ANCHORS, MOVED, SPACING_M, SCANS_AT_A_POINT = 16, 2, 2.0, 10
ROUNDS, WALKS, WALK_S = 5, 36, 300.0  # the paper's five days of three hours

Rounds = Sequence[Sequence[Scans | Walk]]


def rounds_of(radio_map: RadioMap, method: str, rounds: Rounds, test: Scans) -> list[str]:
    """Single-scan error on the stale map and after each round, and the share of the rounds' scans that was used."""
    cells, sources = [summary(evaluate(radio_map, test).error_m)], []
    for data in rounds:
        radio_map, report = update(radio_map, list(map(unlabelled, data)), method)
        cells.append(summary(evaluate(radio_map, test).error_m))
        sources += report.sources
    return [*cells, f"{sum(source.used for source in sources) / sum(source.scans for source in sources):.0%}"]


def compare(title: str, known: Data, venue: Venue, rounds: Rounds, test: Scans) -> None:
    maps = {method: fit(known, venue, method) for method in ("default", "wknn")}
    print(f"\n{title}")
    print_head("Map, update", ["Stale", *(f"Round {number + 1}" for number in range(len(rounds))), "Used"])
    for fitted, method in ("default", "default"), ("default", "dbscan"), ("wknn", "dbscan"), ("wknn", "dbscan:printed"):
        print_row(f"`{fitted}`, `{method}`", rounds_of(maps[fitted], method, rounds, test))


def simulated() -> None:
    before = Building.random(Layout.hall(), emitters_per_floor=ANCHORS, radio=ANCHOR)
    after = before.changed(moved=MOVED / ANCHORS)
    grid = np.mgrid[0.5:65:SPACING_M, 0.5:17:SPACING_M].reshape(2, -1).T.repeat(SCANS_AT_A_POINT, axis=0)
    known, test = scans_at(before, grid), survey(after, 2000, walkable=True, seed=1)
    days = [[walk(after, WALK_S, seed=WALKS * day + i) for i in range(WALKS)] for day in range(ROUNDS)]
    compare("Simulated, an hour a round", known, before.venue, [walks[: WALKS // 3] for walks in days], test)
    for method in ("dbscan", "dbscan:printed"):
        print_row(f"`wknn`, `{method}`, 3 hours", rounds_of(fit(known, before.venue, "wknn"), method, days, test))
    fresh = {method: evaluate(fit(scans_at(after, grid), method=method), test) for method in ("wknn", "default")}
    print("\nA fresh survey:", "; ".join(f"`{method}` {summary(one.error_m)}" for method, one in fresh.items()))


def real_hall(folder: Path) -> None:
    """Every other track updates the map, and the rest test it."""
    known, tracks = hall(folder)
    crowd = np.isin(tracks.walk_id, np.unique(tracks.walk_id)[::2])
    compare("Real hall", known, hall_venue(folder), [[tracks[crowd]]], tracks[~crowd])


def real_museum(folder: Path) -> None:
    """One phone's walks are the survey. Every other walk of the second updates the map, and the rest test it."""
    known, later = (read_walks(*sorted(folder.glob(f"training/*repetition0{n}.txt"))) for n in (1, 3))
    compare("Real museum", known, museum_venue(folder), [later[::2]], gathered(later[1::2])[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hall", type=Path, metavar="FOLDER")
    parser.add_argument("--museum", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    print("Mean / median / 90% error of single scans, in metres.")
    with threadpool_limits(1):
        if arguments.hall:
            real_hall(arguments.hall)
        if arguments.museum:
            real_museum(arguments.museum)
        simulated()


if __name__ == "__main__":
    main()
