"""The weighted-surfacing paper's experiments, in simulation and on a real hall. Prints Markdown tables.

    uv run python benchmarks/surfacing.py [HALL_FOLDER] [--default]

HALL_FOLDER holds cnf/, hst/ and trk/ of the Position-Annotated BLE RSSI Dataset (Daniş et al., 2022; CC0), from
github.com/philotuxo/Position-Annotated-BLE-RSSI-Dataset.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from datasets import hall, hall_venue
from tables import print_head, print_row, summary
from threadpoolctl import threadpool_limits

from radiotread.core import methods as registry
from radiotread.core.arrays import Floats, lengths
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.locating import locate
from radiotread.mapping.fitting import fit
from radiotread.simulation import WIFI, Building, Layout, jittered, survey

NOISES_M = (0.0, 0.6, 1.2)
# The paper's site has 482 m² and about 70 access points in a scan. It tests on 5,600 scans.
LAYOUT, EMITTERS, TEST_SCANS = Layout(24, 20, rooms_per_side=3), 70, 2000
SAMPLES = 13_500
SAMPLE_COUNTS = (160, 480, 1200, 3600, 9600, 27_040)

# From a survey, a venue and test scans to their positions.
Method = Callable[[Scans, Venue, Scans], Floats]


def direct(method: str, known: Scans, venue: Venue, test: Scans) -> Floats:
    return registry.Method.of(method)(known, venue, 0).model.estimate(test.readings).xy


def default(known: Scans, venue: Venue, test: Scans) -> Floats:
    return locate(fit(known, venue), test).xy


def compare(title: str, methods: dict[str, Method], surveys: dict[str, Scans], venue: Venue, test: Scans) -> None:
    """Mean, median and 90% error in metres, for each method on each survey."""
    print(f"\n{title}")
    print_head("Method", surveys)
    means = {}
    for name, method in methods.items():
        errors = [lengths(method(known, venue, test) - test.xy) for known in surveys.values()]
        means[name] = np.array([np.nanmean(error) for error in errors])
        print_row(f"`{name}`", map(summary, errors))
    for baseline in ("fgrid", "sraw"):
        print_row(f"`swsample`'s gain over `{baseline}`", map("{:.1%}".format, 1 - means["swsample"] / means[baseline]))


def with_noises(known: Scans) -> dict[str, Scans]:
    return {f"Label noise {metres:g} m": jittered(known, metres) for metres in NOISES_M}


def simulated(methods: dict[str, Method]) -> None:
    def site(missed: float) -> tuple[Building, Scans]:
        building = Building.random(LAYOUT, emitters_per_floor=EMITTERS, radio=replace(WIFI, missed=missed))
        return building, survey(building, TEST_SCANS, seed=1)

    building, test = site(WIFI.missed)
    for title, walkable in (("uniform", False), ("walkable-only", True)):
        known = survey(building, SAMPLES, walkable=walkable)
        compare(f"Simulated, {title} samples", methods, with_noises(known), building.venue, test)
    counts = {f"{count:,} samples": jittered(survey(building, count), NOISES_M[-1]) for count in SAMPLE_COUNTS}
    compare(f"Simulated, uniform samples, label noise {NOISES_M[-1]} m", methods, counts, building.venue, test)
    building, test = site(0)
    known = with_noises(survey(building, SAMPLES))
    compare("Simulated, uniform samples, no missed readings", methods, known, building.venue, test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hall", nargs="?", type=Path, metavar="HALL_FOLDER")
    parser.add_argument("--default", action="store_true", help="include the default method")
    arguments = parser.parse_args()
    methods = {name: partial(direct, name) for name in ("fgrid", "sgrid", "sraw", "scluster", "swsample", "wknn")}
    if arguments.default:
        methods["default"] = default
    print("Mean / median / 90% error in metres.")
    with threadpool_limits(1):
        if arguments.hall:
            known, test = hall(arguments.hall)
            compare(
                f"Real hall, {len(known):,} samples, {len(test)} test scans",
                methods,
                with_noises(known),
                hall_venue(arguments.hall),
                test,
            )
        simulated(methods)


if __name__ == "__main__":
    main()
