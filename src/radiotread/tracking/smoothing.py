"""Reading positions off clouds of particles: as they are, or with hindsight."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.tracking.events import Event, Stride
from radiotread.tracking.observing import Site
from radiotread.tracking.particles import Cloud, ParticleFilter
from radiotread.tracking.rows import Row

CORRELATION_S = 24.0  # for which a walker's scans err together
_COUNT = 4000
_HINDSIGHT_MS = 30_000.0
BLIND_HINDSIGHT_MS = 8000.0  # how long hindsight lasts without steps
_MOST_HELD = 1000  # clouds


class Belief(NamedTuple):
    position: complex
    storey: int
    variance_m2: float
    floor_probability: float
    survival: float  # the share of later belief that descends from this cloud
    stepping: bool
    on_map: float
    fix_radius_m: float


def _belief(cloud: Cloud, weight: Floats) -> Belief:
    storeys = np.bincount(cloud.storey, weight)
    storey, total = int(storeys.argmax()), float(storeys.sum())
    share = (weight * (cloud.storey == storey) / storeys[storey]).astype(np.float32)
    centre = complex(share @ cloud.position)
    away = cloud.position - centre
    return Belief(
        centre,
        storey,
        float(np.vdot(away, share * away).real),
        float(storeys[storey]) / total,
        total,
        cloud.stepping,
        cloud.on_map,
        cloud.fix_radius_m,
    )


def _row(site: Site, found: Belief) -> Row:
    x_m, y_m = site.terrain.origin.tolist()
    floor, radius_m = (
        int(site.terrain.levels[found.storey]),
        site.radius_m(found.variance_m2, found.stepping, found.fix_radius_m),
    )
    return Row(
        x_m + found.position.real, y_m + found.position.imag, floor, radius_m, found.on_map * found.floor_probability
    )


def live_row(particles: ParticleFilter, event: Event) -> Row | None:
    cloud = particles.advance(event)
    return cloud and _row(particles.site, _belief(cloud, cloud.weight))


def smoothed(site: Site, events: Sequence[Event]) -> list[Row | None]:
    """Filter forwards and backwards. Each pass makes up for the other's uncertain start."""
    if not events:
        return []
    forwards = _with_hindsight(ParticleFilter(site, _COUNT, CORRELATION_S), events)
    backwards = list(_with_hindsight(ParticleFilter(site, _COUNT, CORRELATION_S, seed=1), _reversed(events)))[::-1]
    # Going backwards, a stride's row comes after it is undone, so it belongs to the event before.
    backwards = [
        after if after and isinstance(following.what, Stride) else now
        for now, after, following in zip(backwards, [*backwards[1:], None], [*events[1:], *events[:1]], strict=True)
    ]
    merged = (_merged(*pair) for pair in zip(forwards, backwards, strict=True))
    return [found and _row(site, found) for found in merged]


def _reversed(events: Sequence[Event]) -> list[Event]:
    return [
        Event(-time_ms, height_m, Stride(-what.move) if isinstance(what, Stride) else what)
        for time_ms, height_m, what in reversed(events)
    ]


def _with_hindsight(particles: ParticleFilter, events: Sequence[Event]) -> Iterator[Belief | None]:
    """Weigh each particle by its descendants a while later. Only that while is kept, so memory does not grow."""
    held: list[tuple[float, Cloud]] = []
    for event in events:
        if (cloud := particles.advance(event)) is None:
            yield None
            continue
        held.append((event.time_ms, cloud))
        if held[-1][0] - held[0][0] > _HINDSIGHT_MS or len(held) > _MOST_HELD:
            ripe = len(held) // 2
            yield from _traced(held, ripe)
            del held[:ripe]
    yield from _traced(held, len(held))


def _traced(held: list[tuple[float, Cloud]], wanted: int) -> list[Belief]:
    beliefs = []
    for i, (time_ms, cloud) in reversed(list(enumerate(held))):
        if i == len(held) - 1:
            weight = cloud.weight
        # A trace of the cloud's own weights stands in where no descendant is left. Without steps, distant
        # descendants are few and say little, so they fade.
        blind_ms = 0 if cloud.stepping else held[min(i + 1, len(held) - 1)][0] - time_ms
        kept = math.exp(-blind_ms / BLIND_HINDSIGHT_MS)
        weight = kept * weight + (1 + 1e-9 - kept) * cloud.weight
        if i < wanted:
            beliefs.append(_belief(cloud, weight))
        if cloud.newborn is not None:
            weight[cloud.newborn] = 0
        if cloud.parent is not None:
            weight = np.bincount(cloud.parent, weight, len(weight))
    return beliefs[::-1]


def _merged(one: Belief | None, other: Belief | None) -> Belief | None:
    if not (one and other):
        return one or other
    if one.survival * one.floor_probability < other.survival * other.floor_probability:
        one, other = other, one
    share = other.survival / (one.survival + other.survival)
    if one.storey != other.storey:
        return one._replace(
            floor_probability=(1 - share) * one.floor_probability + share * (1 - other.floor_probability)
        )
    apart = other.position - one.position
    return Belief(
        one.position + share * apart,
        one.storey,
        (1 - share) * one.variance_m2 + share * other.variance_m2 + share * (1 - share) * abs(apart) ** 2,
        (1 - share) * one.floor_probability + share * other.floor_probability,
        1.0,
        one.stepping,
        (1 - share) * one.on_map + share * other.on_map,
        (1 - share) * one.fix_radius_m + share * other.fix_radius_m,
    )
