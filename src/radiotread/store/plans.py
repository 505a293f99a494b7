"""Pictures of floors that were uploaded."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from sqlalchemy import Engine, select

from radiotread.core.venue import Plan, Venue
from radiotread.store import venues
from radiotread.store.carrying import Carried, Shift, carry
from radiotread.store.database import Missing, now_ms
from radiotread.store.schema import plans


def put(
    engine: Engine, name: str, floor: int, plan: Plan, carried: Collection[Carried] = (), shift: Shift | None = None
) -> None:
    with venues.locked(engine, name, create=True) as (connection, _):
        connection.execute(plans.delete().filter_by(venue=name, floor=floor))
        row = {"corners": plan.corners.tolist(), "image": plan.image, "changed_ms": now_ms()}
        connection.execute(plans.insert().values(venue=name, floor=floor, **row))
        if shift:
            carry(connection, name, floor, carried, shift)


def remove(engine: Engine, name: str, floor: int) -> None:
    with venues.locked(engine, name) as (connection, _):
        if not connection.execute(plans.delete().filter_by(venue=name, floor=floor)).rowcount:
            raise Missing(f"floor {floor} has no uploaded plan")


def revisions(engine: Engine, name: str) -> dict[int, str]:
    """For each floor with an uploaded plan, a text that changes when the plan does. No picture is read."""
    query = select(plans.c.floor, plans.c.corners, plans.c.changed_ms).where(plans.c.venue == name)
    with engine.connect() as connection:
        return {floor: str(rest) for floor, *rest in connection.execute(query)}


def laid_over(engine: Engine, name: str, venue: Venue, only: int | None = None) -> Venue:
    """An uploaded plan takes the place of a map's own, on every floor or `only` on one."""
    floors = {floor.level: floor for floor in venue.floors}
    query = select(plans).filter_by(venue=name, **({} if only is None else {"floor": only}))
    with engine.connect() as connection:
        for row in connection.execute(query):
            floors[row.floor] = replace(venue.floor(row.floor), plan=Plan(row.image, np.array(row.corners)))
    return replace(venue, floors=tuple(floors.values()))
