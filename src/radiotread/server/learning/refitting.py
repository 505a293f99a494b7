"""A fit on stored data, which keeps what the map before it learnt from data that is gone."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Bools, Ints, Texts, codes, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.methods import Method
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.fitting import fit
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.server.learning.drafts import Draft, with_scans
from radiotread.server.learning.reading import Stored, tagged
from radiotread.store.holdings import NOTHING

FEW_PLACES, _PLACE_M = 30, 2.0  # on a floor: with no more labelled places, unlabelled data must give the map its shape


class Site(NamedTuple):
    """What a fit needs to know of its venue."""

    venue: Venue
    in_use: RadioMap | None  # whose method and lists of emitters are kept
    ids: Ints  # of all its records
    learnt: Ints

    @property
    def anchored(self) -> bool:
        return any(floor.anchors for floor in self.venue.floors)


def refitted(start: Draft | None, stored: Stored, site: Site) -> Draft:
    scans = stored.scans
    carried = scans[:0]
    if start:
        scans, carried = _renewed(start, stored), _carried(start, stored, site)
    if not (len(scans) or len(carried) or site.anchored):
        raise RadiotreadError("there are no labelled scans to fit a map on")
    radio_map = _fitted(Scans.join([scans, carried]), stored, site)

    numbers = tagged(radio_map.samples.scans)
    placed = ~stored.labelled & np.isin(stored.ids, numbers)
    used = stored.surveying() | np.isin(stored.walk, stored.walk[placed])
    record_ids, taken = stored.ids[used], stored.ids[used & stored.waiting]
    if not start:
        return Draft(radio_map, record_ids, 0, False, np.empty(0, object), taken=taken)

    # The fit took the carried places for labels, but they are as unsure as they were.
    old, pinned = start.radio_map, tagged(carried[carried.labelled])
    unsurveyed = np.isin(numbers, np.intersect1d(pinned, tagged(old.samples.scans[~old.samples.surveyed])))
    samples = replace(radio_map.samples, surveyed=radio_map.samples.surveyed & ~unsurveyed)
    leeway = (old.leeway if len(pinned) else None) or radio_map.leeway
    radio_map = replace(radio_map, samples=samples, leeway=leeway, memory=old.memory)
    record_ids = np.union1d(record_ids, np.intersect1d(start.record_ids, site.learnt))
    return replace(start, radio_map=radio_map, record_ids=record_ids, deleted=NOTHING, taken=taken)


def by_people(draft: Draft, stored: Stored) -> Bools:
    """The samples whose labels people gave and still stand by."""
    samples = draft.radio_map.samples
    numbers = tagged(samples.scans)
    imported = (numbers < 0) & samples.surveyed & ~np.isin(numbers, draft.deleted)
    given: Bools = imported | np.isin(numbers, stored.ids[stored.labelled & ~stored.waiting])
    return given


def labels_are_few(start: Draft | None, stored: Stored) -> bool:
    """A walk's waypoints count, and not the scans between them."""
    of_scans, of_waypoints = (stored.walk[stored.rows_of(part)] for part in (stored.scans, stored.waypoints))
    parts = [stored.waypoints, stored.scans[~np.isin(of_scans, of_waypoints)]]
    if start:
        scans = start.radio_map.samples.scans
        parts.append(scans[by_people(start, stored) & (tagged(scans) < 0)])
    xy = np.vstack([part.xy[part.labelled] for part in parts])
    floor = np.concatenate([part.floor[part.labelled] for part in parts])
    return len(set(codes(floor, *(xy // _PLACE_M).T))) <= FEW_PLACES * len(set(floor))


def _renewed(start: Draft, stored: Stored) -> Scans:
    """An update rewrites its samples' readings, and drops some samples. A stored scan then gives only its label."""
    if not start.updated:
        return stored.scans
    raw, samples = stored.scans, start.radio_map.samples.scans
    known = np.isin(tagged(raw), tagged(samples))
    new = ~known & (stored.waiting[stored.rows_of(raw)] | ~np.isin(tagged(raw), start.record_ids))
    now = samples[_rows(samples, raw[known])]
    return Scans.join(
        [replace(raw[known], readings=now.readings, emitters=now.emitters, bluetooth=now.bluetooth), raw[new]]
    )


def _carried(start: Draft, stored: Stored, site: Site) -> Scans:
    """The samples that no stored scan stands for: those imported, those whose data has expired, and an update's."""
    samples = start.radio_map.samples
    numbers, given = tagged(samples.scans), by_people(start, stored)
    standing = np.isin(numbers, site.learnt) | ~np.isin(numbers, site.ids)
    kept = (
        standing
        & (numbers != 0)
        & ~np.isin(numbers, np.append(start.deleted, stored.ids))
        & (given | (samples.weight > 0))
    )
    # Anchors place them anew, since one may have been moved.
    placed = np.nan if site.anchored and labels_are_few(start, stored) else samples.corrected_xy
    xy, floor = (
        np.where(given[:, None], samples.scans.xy, placed),
        np.where(given, samples.scans.floor, samples.corrected_floor),
    )
    return replace(samples.scans, xy=xy, floor=floor, skipped={})[kept]


def _fitted(scans: Scans, stored: Stored, site: Site) -> RadioMap:
    in_use, scans = site.in_use, scans.in_frame(stored.scans.frame or scans.frame)
    only, ignore = (in_use.only, in_use.ignore) if in_use else (None, ())
    data = stored.as_data(scans, replace(scans, walk_id=_pseudonyms(scans)))
    radio_map = fit(data, site.venue if site.venue.floors else None, _method(in_use), only=only, ignore=ignore)

    made, walk_id = radio_map.samples.scans, radio_map.samples.scans.walk_id.copy()
    walk_id[made.scan_id != ""] = scans.walk_id[_rows(scans, made[made.scan_id != ""])]
    gait = in_use.gait if in_use and in_use.gait.learnt and not radio_map.gait.learnt else radio_map.gait
    notes = tuple(re.sub(r"<\d{9}>", "", note) for note in radio_map.notes)
    return replace(with_scans(radio_map, walk_id=walk_id), gait=gait, notes=notes)


def _pseudonyms(scans: Scans) -> Texts:
    """For the walks, which a fit's notes may name. Each begins with its rank, since their order deals the folds."""
    numbers, walk_id = tagged(scans), scans.walk_id.copy()
    for rank, rows in enumerate(members(codes(scans.walk_id, scans.device))):
        if walk_id[rows[0]]:
            number = numbers[rows].max()
            walk_id[rows] = f"<{rank:09}>" + (f"walk #{number}" if number > 0 else "an imported walk")
    return walk_id


def _rows(among: Scans, scans: Scans) -> Ints:
    numbers = tagged(among)
    order = np.argsort(numbers, kind="stable")
    rows: Ints = order[numbers[order].searchsorted(tagged(scans))]
    return rows


def _method(in_use: RadioMap | None) -> str:
    """That of an imported map, if it is installed here."""
    if in_use and in_use.method != ROOMS_ONLY:
        with suppress(RadiotreadError):
            return str(Method.of(in_use.method))
    return "default"
