"""Keeping what was tapped on a plan in its place on the picture, when the plan's size or place changes."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from radiotread.core.arrays import Floats
from radiotread.core.frames import Frame
from radiotread.store import jobs, watchlist
from radiotread.store.schema import marks, receivers, records, zones

Carried = Literal["marks", "receivers", "zones"]


class Shift(NamedTuple):
    """A plan's corners before and after, in the metres of the map's frame."""

    before: Floats
    after: Floats
    frame: Frame | None

    def moved(self, xy: object, degrees: bool) -> Floats:
        """Degrees are longitude and then latitude. With no frame they were never on the plan, and stay."""
        given = np.array(xy, float)
        if not degrees:
            scale = np.ptp(self.after, axis=0) / np.ptp(self.before, axis=0)
            metres: Floats = self.after[0] + (given - self.before[0]) * scale
            return metres
        if self.frame is None:
            return given
        lat, lon = self.frame.to_degrees(self.moved(self.frame.to_metres(given[..., 1], given[..., 0]), False))
        return np.stack([lon, lat], -1)


def carry(connection: Connection, venue: str, floor: int, kinds: Collection[Carried], shift: Shift) -> None:
    here, remap = {"venue": venue, "floor": floor}, False
    if "marks" in kinds:
        for mark in connection.execute(select(marks).filter_by(**here)).all():
            x, y = shift.moved([mark.x, mark.y], mark.label == "degrees").tolist()
            connection.execute(marks.update().filter_by(id=mark.id).values(x=x, y=y))
            scans = records.update().filter_by(mark=mark.id).values(x=x, y=y, state="waiting", reason=None)
            remap |= connection.execute(scans).rowcount > 0
    if "receivers" in kinds:
        for receiver in connection.execute(select(receivers).filter_by(**here)).all():
            x, y = shift.moved([receiver.x, receiver.y], receiver.degrees).tolist()
            connection.execute(receivers.update().filter_by(**here, name=receiver.name).values(x=x, y=y))
            remap = True
    if "zones" in kinds:
        for zone in connection.execute(select(zones).filter_by(**here)).all():
            polygon = shift.moved(zone.polygon, zone.degrees).tolist()
            connection.execute(zones.update().filter_by(**here, key=zone.key).values(polygon=polygon))
        connection.execute(watchlist.COUNT_A_CHANGE)
    if remap:
        jobs.restart(connection, venue)
        jobs.enqueue(connection, venue, "fit")
