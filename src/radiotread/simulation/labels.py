"""The ways in which crowdsourced labels go wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from radiotread.core.arrays import members
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk, unlabelled
from radiotread.simulation.chance import stream


def jittered(scans: Scans, sigma_m: float, *, seed: int = 0) -> Scans:
    """With Gaussian noise of that standard deviation on each axis of every position."""
    return replace(scans, xy=scans.xy + stream(seed, "jitter").normal(0, sigma_m, scans.xy.shape))


def swapped(scans: Scans, share: float, *, seed: int = 0) -> Scans:
    """With a share of the scans bearing each other's position, floor, room and building."""
    rows = stream(seed, "swap").permutation(len(scans))[: round(share * len(scans))]
    source = np.arange(len(scans))
    source[rows] = np.roll(rows, 1)
    return replace(scans, **{name: getattr(scans, name)[source] for name in ("xy", "floor", "room", "building")})


def shifted(scans: Scans, share: float, distance_m: float = 10.0, *, seed: int = 0) -> Scans:
    """With a share of the walks each moved whole by that distance, in a direction of its own."""
    rng = stream(seed, "shift")
    walks, walk = np.unique(scans.walk_id, return_inverse=True)
    angle = rng.uniform(0, 2 * np.pi, len(walks))
    metres = distance_m * (rng.permutation(len(walks)) < round(share * len(walks)))
    return replace(scans, xy=scans.xy + (metres * np.array([np.sin(angle), np.cos(angle)])).T[walk])


def marked(walks: Sequence[Walk], each_floor: int) -> list[Walk]:
    """With no labels but the middle waypoints of a few walks on each floor, each as far as can be from the others."""
    middles = [walk.waypoints[len(walk.waypoints) // 2 :][:1] for walk in walks if walk.waypoints]
    if len(middles) < len(walks):
        raise RadiotreadError("every walk needs waypoints, for a mark to be chosen among them")
    places, kept = np.vstack([middle.values for middle in middles]), set[int]()
    for rows in members(places[:, 2]):
        chosen = [rows[0]]
        while len(chosen) < min(each_floor, len(rows)):
            chosen.append(rows[cdist(places[rows], places[chosen]).min(1).argmax()])
        kept.update(chosen)
    return [replace(unlabelled(walk), waypoints=middles[i] if i in kept else None) for i, walk in enumerate(walks)]
