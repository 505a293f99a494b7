"""What one venue of a mall's size costs a server. Where `peers` has run, its figures are used again."""

from pathlib import Path

from tables import print_head, print_row

from radiotread import RadioMap, locate
from timing import calls, serving, walking
from timing.inputs import Inputs, whole_mall
from timing.measuring import best, duration, elsewhere, megabytes, memory

_COPIES = 4


def run(inputs: Inputs) -> None:
    map_path, fit = whole_mall(inputs)
    (update, _), served = walking.mall_update(inputs), serving.of_the_mall(inputs)
    figures = {
        "Map file": megabytes(map_path.stat().st_size),
        "Resident, once warm": megabytes(elsewhere(resident_bytes, map_path)),
        "Load": duration(best(calls.load(map_path), 5).seconds),
        "Fit: CPU, peak": str(fit._replace(seconds=fit.cpu_seconds)),
        "Update of a map of 2/5 of the walks by another 2/5: CPU, peak": str(
            update._replace(seconds=update.cpu_seconds)
        ),
        f"`/locate` a second for a process, {'/'.join(map(str, served.rates))} at a time": " / ".join(
            f"{own:,.0f}" for own, *_ in served.rates.values()
        ),
    }
    scans = RadioMap.load(map_path).samples.scans
    print_head("One venue", figures)
    size = f"{len(scans):,} samples, {len(scans.emitters):,} emitters, {served.readings:.0f} readings a request"
    print_row(f"mall: {size}", figures.values())


def resident_bytes(map_path: Path) -> float:
    """What each further map adds to a process, once it has located scans from all over its venue."""
    maps, sizes = [], []
    for _ in range(_COPIES):
        maps.append(radio_map := RadioMap.load(map_path))
        scans = radio_map.samples.scans
        locate(radio_map, scans[:: len(scans) // 500 + 1])
        sizes.append(memory())
    return (sizes[-1] - sizes[0]) / (_COPIES - 1)
