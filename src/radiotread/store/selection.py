"""Which data a request means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, select

from radiotread.core.arrays import Bools
from radiotread.core.scans import Scans
from radiotread.store.labels import room_key
from radiotread.store.schema import records, rooms


@dataclass(frozen=True)
class Selection:
    """What meets all the conditions given. Both ends of a span of time are included."""

    device: str | None = None
    walk_id: str | None = None
    from_ms: float | None = None
    to_ms: float | None = None
    room: str | None = None
    upload: int | None = None
    contributor: str | None = None
    state: str | None = None
    label: str | None = None

    def of_records(self, venue: str) -> list[ColumnElement[Any]]:
        tests = [records.c.venue == venue, *self._tests(*records.c["device", "walk_id", "first_ms", "last_ms"])]
        tests += [records.c[name] == value for name, value in self._of_records_alone().items()]
        if self.room is not None:
            name = select(rooms.c.name).filter_by(venue=venue, key=room_key(self.room))
            tests.append(records.c.room == name.scalar_subquery())
        return tests

    @property
    def reaches_imports(self) -> bool:
        """Whether it can mean samples that came in a map, and so have no record."""
        return self._of_records_alone() in ({}, {"state": "learnt"})

    def of_scans(self, scans: Scans) -> Bools:
        tests = self._tests(scans.device, scans.walk_id, scans.time_ms, scans.time_ms)
        if self.room is not None:
            meant = [name for name in set(scans.room) - {""} if room_key(name) == room_key(self.room)]
            tests.append(np.isin(scans.room, meant))
        chosen: Bools = np.logical_and.reduce([np.full(len(scans), self.reaches_imports), *tests])
        return chosen

    def _of_records_alone(self) -> dict[str, object]:
        values = {"upload": self.upload, "contributor": self.contributor, "state": self.state, "label": self.label}
        return {name: value for name, value in values.items() if value is not None}

    def _tests(self, device: Any, walk_id: Any, first_ms: Any, last_ms: Any) -> list[Any]:
        pairs = (
            (device.__eq__, self.device),
            (walk_id.__eq__, self.walk_id),
            (last_ms.__ge__, self.from_ms),
            (first_ms.__le__, self.to_ms),
        )
        return [test(value) for test, value in pairs if value is not None]
