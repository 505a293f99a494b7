"""The weighted-surfacing paper's methods, repaired and as printed, on real buildings and in its own experiments.

    uv run python benchmarks/surfacing.py [--data FOLDER] [real] [noise] [counts]

FOLDER holds the public data sets mall, uji and hall, as docs/figures.md describes them. It prints Markdown tables.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from datasets import hall, hall_venue, mall, uji, wifi
from tables import print_head, print_row

from radiotread import Scans, Venue, evaluate, fit
from radiotread.simulation import WIFI, Building, Layout, jittered, survey

SCHEMES = ("fgrid", "sgrid", "sraw", "scluster", "swsample")
NOISES_M = (0.0, 0.6, 1.2)
# The paper's site has 482 m² and about 70 access points in a scan. It tests on 5,600 scans.
LAYOUT, EMITTERS, TEST_SCANS = Layout(24, 20, rooms_per_side=3), 70, 2000
SAMPLES = 13_500
SAMPLE_COUNTS = (160, 480, 1200, 3600, 9600, 27_040)

Trial = tuple[Scans, Venue | None, Scans]


def compare(title: str, trials: dict[str, Trial]) -> None:
    def means_m(method: str) -> np.ndarray:
        found = (evaluate(fit(known, venue, method), test) for known, venue, test in trials.values())
        return np.array([one.scores.mean_m for one in found])

    print(f"\n{title}")
    print_head("Method", trials)
    means = {}
    for scheme in SCHEMES:
        means[scheme] = np.column_stack([means_m(scheme), means_m(f"{scheme}:printed")])
        print_row(f"`{scheme}`", ("{:.2f} ({:.2f})".format(*pair) for pair in means[scheme]))
    for method in ("wknn", "default"):
        print_row(f"`{method}`", map("{:.2f}".format, means_m(method)))
    for baseline in ("fgrid", "sraw"):
        gains = 1 - means["swsample"] / means[baseline]
        print_row(f"`swsample`'s gain over `{baseline}`", ("{:.0%} ({:.0%})".format(*pair) for pair in gains))


def site(missed: float = WIFI.missed) -> tuple[Building, Scans]:
    building = Building.random(LAYOUT, emitters_per_floor=EMITTERS, radio=replace(WIFI, missed=missed))
    return building, survey(building, TEST_SCANS, seed=1)


def real(data: Path) -> None:
    sets = {"mall": tuple(map(wifi, mall(data / "mall"))), "uji": uji(data / "uji")}
    trials: dict[str, Trial] = {name: (known, None, test) for name, (known, test) in sets.items()}
    (known, test), venue = hall(data / "hall"), hall_venue(data / "hall")
    trials["hall"], trials["hall, label noise 1.2 m"] = (known, venue, test), (jittered(known, 1.2), venue, test)
    compare("Real buildings", trials)


def noise(_: Path) -> None:
    (building, test), (clear, clear_test) = site(), site(missed=0)
    known, aisles = survey(building, SAMPLES), survey(building, SAMPLES, walkable=True)
    trials: dict[str, Trial] = {f"Noise {m:g} m": (jittered(known, m), building.venue, test) for m in NOISES_M}
    trials["Aisles, 1.2 m"] = jittered(aisles, 1.2), building.venue, test
    trials["None missed, 1.2 m"] = jittered(survey(clear, SAMPLES), 1.2), clear.venue, clear_test
    compare("Simulated, by label noise", trials)


def counts(_: Path) -> None:
    building, test = site()
    trials = {f"{n:,}": (jittered(survey(building, n), 1.2), building.venue, test) for n in SAMPLE_COUNTS}
    compare("Simulated, by the number of samples, with 1.2 m of label noise", trials)


def main() -> None:
    parts = {part.__name__: part for part in (real, noise, counts)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    print("Mean error in metres: repaired, and in brackets as printed.")
    for name in arguments.parts or list(parts)[not arguments.data :]:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
