"""Simulated people who walk about a simulated building. Nothing that they sense is stored."""

from dataclasses import replace
from itertools import count

import numpy as np

from radiotread import simulation
from radiotread.mapping.fitting import fit
from radiotread.server import errands, intake
from radiotread.server.service import Service
from radiotread.simulation.surveys import START_MS
from radiotread.store import venues, versions
from radiotread.store.tokens import ADMIN

VENUE = "demo"
_PEOPLE, _WALK_S = 5, 600


def add_demo(service: Service) -> None:
    building = simulation.Building.random(floors=2, emitters_per_floor=16)
    radio_map = fit(simulation.shifted(simulation.walked_survey(building, 32), 0.1), building.venue)
    radio_map = replace(radio_map, notes=("The building, its survey and its people are simulated.", *radio_map.notes))
    venues.create(service.engine, VENUE)
    if not service.maps.get(VENUE):
        errands.import_map(service.engine, VENUE, VENUE, versions.packed(radio_map))
    walks = [simulation.walk(building, _WALK_S, stairs=0.1, seed=seed + 1) for seed in range(_PEOPLE)]
    seconds = count()

    def step() -> None:
        from_ms = START_MS + 1000 * (next(seconds) % _WALK_S)
        for number, walk in enumerate(walks):
            scans = walk.scans[np.flatnonzero((walk.scans.time_ms - from_ms) // 1000 == 0)]
            device = service.live.admit(VENUE, f"simulated {number + 1}", ADMIN.id)
            device.feed(
                service.maps.require(VENUE).radio_map, scans, intake.between(walk.motion, from_ms, from_ms + 1000)
            )

    service.chores.append((step, 1))
