"""Pictures of floors that were uploaded."""

from dataclasses import replace

import numpy as np
from sqlalchemy import Engine, select

from radiotread.core.venue import Plan, Venue
from radiotread.store import venues
from radiotread.store.schema import plans


def put(engine: Engine, name: str, floor: int, plan: Plan) -> None:
    with venues.locked(engine, name, create=True) as (connection, _):
        connection.execute(plans.delete().filter_by(venue=name, floor=floor))
        connection.execute(
            plans.insert().values(venue=name, floor=floor, corners=plan.corners.tolist(), image=plan.image)
        )


def laid_over(engine: Engine, name: str, venue: Venue) -> Venue:
    """An uploaded plan takes the place of a map's own."""
    floors = {floor.level: floor for floor in venue.floors}
    with engine.connect() as connection:
        for row in connection.execute(select(plans).where(plans.c.venue == name)):
            floors[row.floor] = replace(venue.floor(row.floor), plan=Plan(row.image, np.array(row.corners)))
    return replace(venue, floors=tuple(floors.values()))
