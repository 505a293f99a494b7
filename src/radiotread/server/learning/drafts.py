"""A map in a job's hands, from the version that it began as to the one that it becomes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import shapely

from radiotread.core.arrays import Ints, Texts
from radiotread.mapping.updating import Report
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.reports.update_tables import report_json
from radiotread.server.learning.reading import tagged, tags
from radiotread.server.summaries import summary
from radiotread.store import pseudonyms, versions
from radiotread.store.holdings import DELETED, NO_RECORD, NOTHING, Holding
from radiotread.store.labels import room_key
from radiotread.store.publishing import Candidate


@dataclass(frozen=True, eq=False)
class Draft:
    """Its samples have tags for their `scan_id`."""

    radio_map: RadioMap
    record_ids: Ints
    forgotten: int
    updated: bool
    scan_ids: Texts  # that the samples had when the job began
    deleted: Ints = field(default_factory=lambda: NOTHING)  # the tags of samples that must go
    report: Report = field(default_factory=Report)
    taken: Ints = field(default_factory=lambda: NOTHING)
    refused: Mapping[str, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, version: versions.Version, stored: Ints) -> Self:
        """`stored` are the ids of the venue's records."""
        radio_map, holding = version
        for old, new in holding.renames:
            radio_map = _renamed(radio_map, old, new)
        scan_ids = radio_map.samples.scans.scan_id
        numbers = np.where(holding.links > NO_RECORD, holding.links, -1 - np.arange(len(scan_ids)))
        modelled = (scan_ids == "") & ~radio_map.samples.surveyed & (holding.links == NO_RECORD)
        radio_map = with_scans(radio_map, scan_id=np.where(modelled, "", tags(numbers)))
        held = np.intersect1d(holding.record_ids, stored, assume_unique=True)
        return cls(radio_map, held, holding.lost(stored), holding.updated, scan_ids, numbers[holding.links == DELETED])

    def candidate(self, parent: int | None, validation: object = None) -> Candidate:
        numbers = tagged(self.radio_map.samples.scans)
        scan_id, links = np.full(len(numbers), "", object), numbers.clip(min=NO_RECORD)
        scan_id[numbers < 0] = self.scan_ids[-1 - numbers[numbers < 0]]
        radio_map = pseudonyms.anonymous(with_scans(self.radio_map, scan_id=scan_id), links)
        facts = summary(radio_map, self.report) | {"validation": validation}
        holding = Holding(self.record_ids, links, self.forgotten, self.updated)
        report = report_json(self.report)
        return Candidate(versions.packed(radio_map), facts, parent, holding, report, self.taken, self.refused)


def with_scans(radio_map: RadioMap, **columns: Any) -> RadioMap:
    samples = radio_map.samples
    return replace(radio_map, samples=replace(samples, scans=replace(samples.scans, **columns)))


def _renamed(radio_map: RadioMap, old: str, new: str) -> RadioMap:
    """A map of rooms alone has the new name in its samples only, and must be fitted again."""

    def called(names: Collection[str] | Texts) -> Texts:
        changed = {name: new for name in set(names) if name and room_key(name) == room_key(old)}
        return np.array([changed.get(name, name) for name in names], object)

    radio_map = with_scans(radio_map, room=called(radio_map.samples.scans.room))
    if radio_map.method == ROOMS_ONLY:
        return radio_map
    floors = []
    for floor in radio_map.venue.floors:
        names, outlines = called(floor.rooms), np.array(list(floor.rooms.values()), object)
        rooms: dict[str, shapely.Geometry] = {
            name: shapely.union_all(outlines[names == name]) for name in names if name
        }
        floors.append(replace(floor, rooms=rooms))
    raster = radio_map.rooms
    names, number = np.unique(called(raster.names), return_inverse=True)
    named = (numbers := number[raster.numbers].astype(np.int32)) > 0
    raster = replace(raster, keys=raster.keys[named], numbers=numbers[named], names=names)
    return replace(radio_map, rooms=raster, venue=replace(radio_map.venue, floors=tuple(floors)))
