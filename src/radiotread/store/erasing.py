"""Deleting data, and seeing to it that the map forgets it too."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Engine, select

from radiotread.core.arrays import Bools
from radiotread.core.scans import Scans
from radiotread.store import jobs, venues, versions
from radiotread.store.schema import imports, records


@dataclass(frozen=True)
class Selection:
    """What meets all the conditions given. Both ends of a span of time are included."""

    device: str | None = None
    walk_id: str | None = None
    from_ms: float | None = None
    to_ms: float | None = None

    def of_records(self) -> list[ColumnElement[Any]]:
        return self._tests(records.c.device, records.c.walk_id, records.c.first_ms, records.c.last_ms)

    def of_scans(self, scans: Scans) -> Bools:
        tests = self._tests(scans.device, scans.walk_id, scans.time_ms, scans.time_ms)
        chosen: Bools = np.logical_and.reduce([np.ones(len(scans), bool), *tests])
        return chosen

    def _tests(self, device: Any, walk_id: Any, first_ms: Any, last_ms: Any) -> list[Any]:
        pairs = (
            (device.__eq__, self.device),
            (walk_id.__eq__, self.walk_id),
            (last_ms.__ge__, self.from_ms),
            (first_ms.__le__, self.to_ms),
        )
        return [test(value) for test, value in pairs if value is not None]


class Erased(NamedTuple):
    scans: int
    job: int | None


def erase(engine: Engine, name: str, selection: Selection, on_the_map: bool) -> Erased:
    """Rebuild the map if it may have learnt from what goes. `on_the_map` tells of data that has expired here."""
    with venues.locked(engine, name) as (connection, venue):
        delete = records.delete().where(records.c.venue == name, *selection.of_records())
        gone = connection.execute(delete.returning(records.c.id, records.c.is_scan, records.c.label)).all()
        count = sum(row.is_scan for row in gone)
        learnt = on_the_map or any(row.label or row.id <= venue.learnt_through for row in gone)
        if (base := versions.imported(connection, name)) and (chosen := selection.of_scans(base.scans)).any():
            rest = versions.packed(tuple(base._replace(scans=base.scans[~chosen])))
            connection.execute(imports.update().where(imports.c.venue == name).values(content=rest))
            count, learnt = count + int(chosen.sum()), True
        placed = select(records.c.id).where(records.c.venue == name, records.c.label == venue.positions).limit(1)
        if not base and connection.scalar(placed) is None:
            venues.change(connection, name, positions=None)
        if gone or learnt:
            jobs.restart(connection, name)
        return Erased(count, jobs.enqueue(connection, name, "rebuild") if learnt and venue.version else None)
