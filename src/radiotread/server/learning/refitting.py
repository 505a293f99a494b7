"""A fit on stored labels, which keeps what the map before it learnt from data that is gone."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, Ints, codes
from radiotread.core.errors import RadiotreadError
from radiotread.core.methods import Method
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.fitting import fit
from radiotread.radio_map import ROOMS_ONLY, RadioMap, Samples
from radiotread.server.learning.drafts import Draft
from radiotread.server.learning.reading import Stored, tagged
from radiotread.store.holdings import NOTHING

FEW_PLACES, _PLACE_M = 30, 2.0  # on a floor: with no more labelled places, unlabelled walks must give the map its shape


def refitted(
    start: Draft | None, settings: RadioMap | None, venue: Venue, stored: Stored, ids: Ints, learnt: Ints
) -> Draft:
    """`ids` are all the venue's records and `learnt` those in use. `settings` is the map whose choices are kept."""
    scans, placed, held = stored.scans, NOTHING, NOTHING
    if start:
        carried, scans = _carried(start, stored, ids, learnt)
        placed = tagged(carried)[~_labelled(start.radio_map)[_rows(start.radio_map.samples, carried)]]
        held = np.intersect1d(start.record_ids, learnt) if start.updated else NOTHING
        scans = Scans.join([scans, carried]) if len(carried) else scans
    if not (len(scans) or any(floor.anchors for floor in venue.floors)):
        raise RadiotreadError("there are no labelled scans to fit a map on")
    only, ignore = (settings.only, settings.ignore) if settings else (None, ())
    frame = stored.waypoints.frame if len(stored.waypoints) else scans.frame
    radio_map = fit(
        stored.as_data(scans.in_frame(frame)),
        venue if venue.floors else None,
        _method(settings),
        only=only,
        ignore=ignore,
    )
    if settings and settings.gait.learnt and not radio_map.gait.learnt:
        radio_map = replace(radio_map, gait=settings.gait)

    samples = radio_map.samples
    radio_map = replace(
        radio_map, samples=replace(samples, surveyed=samples.surveyed & ~np.isin(tagged(samples.scans), placed))
    )
    used = _used(stored, radio_map)
    record_ids, taken = np.union1d(held, stored.ids[used]), stored.ids[used & stored.waiting]
    if not start:
        return Draft(radio_map, record_ids, 0, False, np.empty(0, object), taken=taken)
    if start.updated:
        radio_map = replace(radio_map, leeway=start.radio_map.leeway, memory=start.radio_map.memory)
    return replace(start, radio_map=radio_map, record_ids=record_ids, deleted=NOTHING, taken=taken)


def labels_are_few(start: Draft | None, stored: Stored) -> bool:
    parts = [
        stored.waypoints,
        stored.scans[
            ~np.isin(stored.walk[stored.rows_of(stored.scans)], stored.walk[stored.rows_of(stored.waypoints)])
        ],
    ]
    if start:
        samples = start.radio_map.samples
        parts.append(samples.scans[_labelled(start.radio_map) & (tagged(samples.scans) < 0)])
    xy = np.vstack([part.xy for part in parts])
    floor = np.concatenate([part.floor for part in parts])
    places = codes(floor, *(np.nan_to_num(xy) // _PLACE_M).T).max(initial=-1) + 1
    return bool(places <= FEW_PLACES * max(len(set(floor)), 1))


def _carried(start: Draft, stored: Stored, ids: Ints, learnt: Ints) -> tuple[Scans, Scans]:
    """The samples to fit again as the map has them, and the stored scans to fit beside them.

    Samples with no record are all that is left of an import or of expired data. After an update the others count too,
    since it rewrote their readings: a stored scan then gives only its label, or nothing if the map has let it go.
    """
    samples, raw = start.radio_map.samples, stored.scans
    number, labelled, own = tagged(samples.scans), _labelled(start.radio_map), tagged(raw)
    believed = np.where(labelled[:, None], samples.scans.xy, samples.corrected_xy)
    scans = replace(
        samples.scans, xy=believed, floor=np.where(labelled, samples.scans.floor, samples.corrected_floor), skipped={}
    )
    imported = (number < 0) & ~np.isin(number, start.deleted)
    expired = (number > 0) & ~np.isin(number, ids) & ~labelled
    kept = (imported | expired) & (labelled | (samples.weight > 0))
    if not start.updated:
        return scans[kept], raw

    kept |= ~labelled & np.isin(number, learnt) & ~np.isin(number, own[raw.labelled]) & (samples.weight > 0)
    renewed = raw.labelled & np.isin(own, number[labelled])
    fresh = ~renewed & stored.waiting[stored.rows_of(raw)] | ~np.isin(own, start.record_ids)
    now = scans[_rows(samples, raw[renewed])]
    return scans[kept], Scans.join(
        [
            replace(raw[renewed], readings=now.readings, emitters=now.emitters, bluetooth=now.bluetooth),
            raw[fresh & ~renewed],
        ]
    )


def _labelled(radio_map: RadioMap) -> Bools:
    """The samples whose label a person gave."""
    samples = radio_map.samples
    labelled: Bools = samples.surveyed & (samples.scans.labelled | (radio_map.method == ROOMS_ONLY))
    return labelled


def _rows(samples: Samples, scans: Scans) -> Ints:
    number = tagged(samples.scans)
    order = np.argsort(number, kind="stable")
    rows: Ints = order[number[order].searchsorted(tagged(scans))]
    return rows


def _used(stored: Stored, radio_map: RadioMap) -> Bools:
    """Every labelled record, and the unlabelled ones of each walk that the fit found a place for."""
    scans = radio_map.samples.scans
    placed = ~stored.labelled & np.isin(stored.ids, tagged(scans))
    used: Bools = stored.labelled | np.isin(stored.walk, stored.walk[placed])
    return used


def _method(settings: RadioMap | None) -> str:
    """That of an imported map, if it is installed here."""
    if settings and settings.method != ROOMS_ONLY:
        with suppress(RadiotreadError):
            return str(Method.of(settings.method))
    return "default"
