"""Time and memory, beside scikit-learn and faiss in the same run.

    uv run --group benchmarks benchmarks/speed.py DATA [locate] [track] [update] [growth]

DATA is a folder that holds the sets `mall` and `uji`. A time is the best of several runs, or else of one long one.
"""

import resource
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from datasets import fifth, mall, uji, wifi
from tables import print_row

from radiotread import Motion, RadioMap, Scans, Tracker, Walk, fit, locate, simulation, track, update
from radiotread.evaluation.trials import unlabelled
from radiotread.formats.writing import long_table, write_table


def seconds(work: Callable[[], object], repeat: int = 5) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def _measured(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    taken = seconds(lambda: work(*arguments), 1)
    status = Path("/proc/self/status")  # getrusage would include the parent's peak
    if status.exists():
        return taken, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e6
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def alone(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Seconds and peak GB, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def fit_and_save(survey: Scans, path: Path) -> None:
    fit(survey).save(path)


def versus(what: str, ours: float, peer: str, theirs: float, unit: str = "µs") -> None:
    scale = {"µs": 1e6, "s": 1}[unit]
    ratio = f"{theirs / ours:.1f}x as fast" if ours < theirs else f"{ours / theirs:.1f}x as long"
    print_row(
        what,
        [
            f"{ours * scale:,.{2 * (unit == 's')}f} {unit}",
            peer,
            f"{theirs * scale:,.{2 * (unit == 's')}f} {unit}",
            ratio,
        ],
    )


def locating(name: str, survey: Scans, test: Scans, folder: Path) -> None:
    import faiss
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.neighbors import KNeighborsRegressor

    index = {emitter: i for i, emitter in enumerate(survey.emitters)}
    known, asked = (s.readings.renumbered(s.numbered_by(index)).dense(len(index), -105) for s in (survey, test))
    truth, path = np.column_stack([survey.xy, survey.floor]), folder / f"{name}.radiomap"
    forest = RandomForestRegressor(100, max_features="sqrt", n_jobs=-1)
    fit_s, fit_gb = alone(fit_and_save, survey, path)
    versus(
        f"{name}: `fit` ({fit_gb:.2f} GB)", fit_s, "random forest", seconds(lambda: forest.fit(known, truth), 1), "s"
    )

    radio_map, knn = (
        RadioMap.load(path),
        KNeighborsRegressor(5, weights="distance", algorithm="brute").fit(known, truth),
    )
    flat = faiss.IndexFlatL2(len(index))
    flat.add(known)
    batch_s = seconds(lambda: locate(radio_map, test), 9) / len(test)
    versus(f"{name}: `locate`, a scan of a batch", batch_s, "kNN", seconds(lambda: knn.predict(asked)) / len(test))
    versus(f"{name}: `locate`, a scan of a batch", batch_s, "faiss", seconds(lambda: flat.search(asked, 5)) / len(test))
    rows = range(0, len(test), len(test) // 100)
    singles = [test.readings[row : row + 1] for row in rows]
    scans = [dict(zip(test.emitters[one.emitter], one.rss_dbm.tolist(), strict=True)) for one in singles]
    one_s = seconds(lambda: [locate(radio_map, scan) for scan in scans]) / len(rows)
    versus(
        f"{name}: `locate`, one scan",
        one_s,
        "kNN",
        seconds(lambda: [knn.predict(asked[[row]]) for row in rows], 3) / len(rows),
    )

    write_table(long_table(test[:1]), one := folder / "one.csv")
    commands = ["-m", "radiotread.cli", "locate", path, one], ["-c", "import numpy, polars"]
    ours, theirs = (
        seconds(lambda c=c: subprocess.run([sys.executable, *c], check=True, capture_output=True)) for c in commands
    )
    versus(f"{name}: `radiotread locate`, whole process", ours, "importing NumPy and polars", theirs, "s")


def tracking(radio_map: RadioMap, walks: list[Walk]) -> None:
    walk = max(walks, key=lambda walk: len(walk.scans))
    scans = walk.scans[walk.scans.hearing(~walk.scans.bluetooth)]
    sensors = walk.motion.acceleration, walk.motion.orientation
    pieces = []
    for row, time_ms in enumerate(scans.time_ms):
        acceleration, orientation = (s[(s.time_ms > time_ms - 500) & (s.time_ms <= time_ms)] for s in sensors)
        one = scans[row : row + 1]
        one = one.with_emitters(np.isin(np.arange(len(one.emitters)), one.readings.emitter))
        pieces.append((one, Motion(acceleration, orientation=orientation)))
    singles = [
        dict(zip(one.emitters[one.readings.emitter], one.readings.rss_dbm.tolist(), strict=True)) for one, _ in pieces
    ]

    def follow() -> None:
        tracker = Tracker(radio_map)
        for piece in pieces:
            tracker.feed(*piece)

    locate_s = seconds(lambda: [locate(radio_map, scan) for scan in singles], 9) / len(pieces)
    versus("mall: a live step with a scan", seconds(follow, 9) / len(pieces), "one `locate`", locate_s)

    building = simulation.Building.random()
    small = fit(simulation.walked_survey(building, 20))
    costs = []
    for walk in (simulation.walk(building, 120), simulation.walk(building, 1200)):
        taken = seconds(lambda walk=walk: track(small, walk), 2)
        tracemalloc.start()
        track(small, walk)
        costs.append((taken, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    print(
        "A simulated walk 10x as long takes {:.1f}x the time and {:.1f}x the memory.".format(*np.divide(*costs[::-1]))
    )


def updating(walks: list[Walk]) -> None:
    survey, crowd = [w for w in walks if fifth(w) < 3], [unlabelled(w) for w in walks if fifth(w) >= 3]
    radio_map = fit(survey)
    budget_s = 3 * seconds(lambda: track(radio_map, crowd), 1) + seconds(lambda: fit(survey), 1)
    update_s, update_gb = alone(update, radio_map, crowd)
    versus(f"mall: `update` ({update_gb:.2f} GB)", update_s, "3 x `track` + `fit`", budget_s, "s")

    building = simulation.Building.random(floors=2)
    radio_map, rounds_s = fit(simulation.walked_survey(building, 40)), []
    for first in range(0, 600, 20):
        batch = [unlabelled(simulation.walk(building, seed=seed)) for seed in range(first, first + 20)]
        start = timeit.default_timer()
        radio_map = update(radio_map, batch).radio_map
        rounds_s.append(timeit.default_timer() - start)
    print(f"Simulated: round 30 takes {rounds_s[29] / rounds_s[1]:.2f}x the time of round 2.")


def growth(folder: Path) -> None:
    for buildings, scans_per_floor in (1, 2_000), (1, 20_000), (10, 2_000):
        survey = Scans.join(list(simulation.campus(buildings, scans_per_floor=scans_per_floor)))
        fit_s, fit_gb = alone(fit_and_save, survey, path := folder / "campus.radiomap")
        radio_map = RadioMap.load(path)
        test = Scans.join(list(simulation.campus(buildings, scans_per_floor=1000 // buildings, seed=1)))
        test = replace(test, xy=test.xy * np.nan)
        locate_s = seconds(lambda radio_map=radio_map, test=test: locate(radio_map, test)) / len(test)
        cells = [
            f"{5 * buildings} floors",
            f"`fit` {fit_s:.0f} s, {fit_gb:.1f} GB",
            f"`locate` {locate_s * 1e6:.0f} µs a scan",
        ]
        print_row(f"Simulated, {len(survey):,} scans", cells)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["locate", "track", "update", "growth"]
    known, held_out = mall(data / "mall")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "locate" in parts:
            locating("uji", *uji(data / "uji"), folder)
            locating("mall", wifi(known), wifi(held_out), folder)
        if "track" in parts:
            path = folder / "mall.radiomap"
            tracking(RadioMap.load(path) if path.exists() else fit(wifi(known)), held_out)
        if "update" in parts:
            updating(known)
        if "growth" in parts:
            growth(folder)


if __name__ == "__main__":
    main()
