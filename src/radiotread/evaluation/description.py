"""What a map holds, and whose labels it doubts."""

from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Texts, codes, lengths, members
from radiotread.radio_map import RadioMap, Samples

TRUSTED = 0.5  # the least reliability of a label that is more likely right than wrong


@dataclass(frozen=True)
class Radio:
    name: str
    emitters: int
    settings: dict[str, float]


@dataclass(frozen=True)
class Group:
    """The samples of one floor, device or walk. It is `doubtful` when most of its labels are, or a quarter while
    few others are."""

    name: str
    samples: int
    reliability: float
    doubted: float  # a share of the samples
    moved_m: float  # the median distance from a label to its correction
    doubtful: bool
    device: str = ""  # of a walk


@dataclass(frozen=True)
class Description:
    """Devices and walks come least reliable first."""

    method: str
    samples: int
    doubted: int
    georeferenced: bool
    rooms: int
    radios: list[Radio]
    floors: list[Group]
    devices: list[Group]
    walks: list[Group]
    left_out: dict[str, int]
    notes: tuple[str, ...]


def describe(radio_map: RadioMap) -> Description:
    samples, scans = radio_map.samples, radio_map.samples.scans
    devices, walks = (
        sorted(groups, key=lambda group: group.reliability)
        for groups in (_groups(samples, scans.device), _groups(samples, scans.walk_id, scans.device))
    )
    return Description(
        radio_map.method,
        len(scans),
        int((samples.reliability < TRUSTED).sum()),
        radio_map.frame is not None,
        len(radio_map.rooms.names) - 1,
        [
            Radio(
                "Bluetooth" if layer.bluetooth else "Wi-Fi",
                len(layer.emitters),
                {name: float(value) for name, value in layer.settings.items()},
            )
            for layer in radio_map.layers
        ],
        _groups(samples, scans.floor.astype(object)),
        devices,
        walks,
        scans.skipped,
        (*radio_map.notes, *_where_to_mark(radio_map)),
    )


def _where_to_mark(radio_map: RadioMap) -> list[str]:
    if not len(marks := radio_map.to_mark[:3]):
        return []
    if radio_map.frame:
        places = [f"{lat:.6f}, {lon:.6f}" for lat, lon in zip(*radio_map.frame.to_degrees(marks[:, :2]), strict=True)]
    else:
        places = [f"x {x_m:.0f} m, y {y_m:.0f} m" for x_m, y_m in marks[:, :2]]
    listed = "; ".join(
        f"{place} on floor {floor:.0f} (±{m:.0f} m)" for place, (floor, m) in zip(places, marks[:, 2:], strict=True)
    )
    return [f"One more marked place would help most near {listed}."]


def _groups(samples: Samples, names: Texts, devices: Texts | None = None) -> list[Group]:
    """With `devices`, two that use one name are kept apart, so that neither is blamed for the other."""
    moved_m, found = np.nan_to_num(lengths(samples.corrected_xy - samples.scans.xy)), []
    all_doubted = (samples.reliability < TRUSTED).sum()
    for rows in members(codes(names if devices is None else codes(names) * len(names) + codes(devices))):
        if name := str(names[rows[0]]):
            reliability = samples.reliability[rows]
            doubted = float((reliability < TRUSTED).mean())
            moved = float(np.median(moved_m[rows]))
            others = (all_doubted - doubted * len(rows)) / max(len(names) - len(rows), 1)
            doubtful = doubted > 0.5 or (doubted > max(0.25, 5 * others) and len(rows) < len(names))
            device = "" if devices is None else devices[rows[0]]
            found.append(Group(name, len(rows), float(reliability.mean()), doubted, moved, bool(doubtful), device))
    return found
