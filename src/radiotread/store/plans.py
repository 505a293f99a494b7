"""Pictures of floors that were uploaded."""

import numpy as np
from sqlalchemy import Engine, select

from radiotread.core.venue import Plan
from radiotread.store import venues
from radiotread.store.schema import plans


def put(engine: Engine, name: str, floor: int, plan: Plan) -> None:
    with venues.locked(engine, name, create=True) as (connection, _):
        connection.execute(plans.delete().filter_by(venue=name, floor=floor))
        connection.execute(
            plans.insert().values(venue=name, floor=floor, corners=plan.corners.tolist(), image=plan.image)
        )


def by_floor(engine: Engine, name: str) -> dict[int, Plan]:
    with engine.connect() as connection:
        rows = connection.execute(select(plans).where(plans.c.venue == name))
        return {row.floor: Plan(row.image, np.array(row.corners)) for row in rows}
