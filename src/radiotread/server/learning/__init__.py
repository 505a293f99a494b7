"""What a job does: stored data in, a map version out, which goes into use if it is no worse than the one in use."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Engine, Row, func, select, tuple_

from radiotread.core.arrays import Bools, Ints, codes, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.venue import Venue
from radiotread.mapping.validation.succession import Verdict, agreement, succession
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.reports.update_tables import report_json
from radiotread.server import limits
from radiotread.server.learning.drafts import Draft
from radiotread.server.learning.reading import Stored
from radiotread.server.learning.refitting import Site, by_people, labels_are_few, refitted
from radiotread.server.learning.updating import updated
from radiotread.store import jobs, publishing, receivers, records, versions
from radiotread.store.database import Conflict
from radiotread.store.holdings import Holding
from radiotread.store.labels import AXES
from radiotread.store.schema import records as table

_UNPLACED = table.c.label.in_(("", "room"))
_WAITING, _LEARNT, _USABLE = table.c.state == "waiting", table.c.state == "learnt", table.c.state != "rejected"
_UNJUDGED = Verdict("", 0, None, None)


def learn(engine: Engine, job: jobs.Claim) -> None:
    work = _Work(engine, job)
    try:
        {"fit": work.fit, "update": work.update, "rebuild": work.rebuild, "upgrade": work.upgrade}[job.kind]()
    except Conflict:
        raise
    except RadiotreadError as error:
        message = str(error).replace("\0", "")
        if job.kind == "rebuild":
            publishing.fall_back(engine, job, f"Too little is left for a new map: {message}")
        elif job.kind == "fit":
            jobs.finish(
                engine, job, "needs more data", f"More is needed for a map: {message}", failed=not job.automatic
            )
        else:
            jobs.finish(engine, job, "error", message, failed=True)


class _Work:
    def __init__(self, engine: Engine, job: jobs.Claim) -> None:
        self._engine, self._job = engine, job

    def fit(self) -> None:
        if not self._fitted():
            jobs.dismiss(self._engine, self._job)

    def update(self) -> None:
        current, waiting = self._current, len(self._ids(_WAITING, _UNPLACED, table.c.is_scan))
        placed = current and current.radio_map.method != ROOMS_ONLY
        if self._job.automatic and not (placed and waiting):
            return jobs.dismiss(self._engine, self._job)
        if not (current and placed):
            raise RadiotreadError("an update needs a map with positions: fit one first")
        # A map with few labels takes its shape from unlabelled data, so it is made anew each time that doubles.
        doubled = waiting >= len(self._ids(_LEARNT, _UNPLACED, table.c.is_scan))
        if self._job.automatic and doubled and self._fitted(for_unlabelled=True):
            return None
        draft = self._updated(current, np.setdiff1d(self._ids(_WAITING, _UNPLACED), current.record_ids))
        if draft.radio_map is current.radio_map:
            message = " ".join(["Nothing new was learnt.", *draft.report.notes])
            return jobs.finish(self._engine, self._job, "unchanged", message, report=report_json(draft.report))
        return self._offer(draft, self._judged(draft, self._labels(_kind(current.radio_map), _LEARNT)))

    def rebuild(self) -> None:
        """The map in use again, without what was deleted and with its rooms' new names. Nothing new goes into it."""
        with self._engine.connect() as connection:
            rows = versions.kept(connection, self._job.venue, "record_ids", "links")
        lineage = list(versions.lineage(rows, self._job.version))
        if not (self._current and (lineage[0].state == "being replaced" or lineage[0].renames)):
            return jobs.finish(self._engine, self._job, "unchanged", "The map in use needs no rebuilding.")
        draft, kind, parent = self._current, _kind(self._current.radio_map), self._job.version
        if lineage[0].state == "being replaced":
            parent = _best_start(lineage, self._site.ids)
            start = self._opened(parent)
            stored = self._survey(start, kind, _LEARNT)
            as_it_is = parent != self._job.version and kind != "room" and not len(stored.ids)
            draft = start if start and as_it_is and not len(start.record_ids) else self._refitted(start, kind, stored)
            if kind != "room" and self._current.updated:
                draft = self._updated(draft, np.setdiff1d(self._ids(_LEARNT, _UNPLACED), draft.record_ids))
        elif kind == "room":
            draft = self._refitted(draft, kind, self._survey(draft, kind, _LEARNT))
        return publishing.publish(self._engine, self._job, draft.candidate(parent))

    def upgrade(self) -> None:
        versions.upgrade(self._engine, self._job.venue)
        jobs.dismiss(self._engine, self._job)

    def _fitted(self, for_unlabelled: bool = False) -> bool:
        """Whether there was anything to fit. Without a map of positions, the first kind of label to give one wins."""
        errors, current = [], self._current
        moved = current and np.isin(current.record_ids, self._ids(_WAITING)).any()
        for kind in self._kinds():
            stored = self._survey(current, kind, _USABLE)
            if for_unlabelled and not (stored.waiting & ~stored.labelled).any():
                return False
            if self._job.automatic and not (stored.waiting.any() or moved):
                continue
            try:
                draft = self._refitted(current, kind, stored)
            except RadiotreadError as error:
                errors.append(error)
                continue
            if moved or len(draft.taken) or not self._job.automatic:
                self._offer_fit(draft, kind, stored)
                return True
        if errors and not for_unlabelled:
            raise errors[0]
        return False

    def _offer_fit(self, draft: Draft, kind: str, stored: Stored) -> None:
        """If the new data fails as a whole, its likeliest part is tried alone, and the rest in the next job."""
        more_waits = False
        while (verdict := self._judged(draft, stored)).reason and self._current:
            if (part := _likeliest_part(self._current.radio_map, stored)) is None:
                break
            stored, more_waits = stored.only(part | ~stored.waiting), True
            draft = self._refitted(self._current, kind, stored)
        self._offer(draft, verdict, more_waits)

    def _judged(self, draft: Draft, stored: Stored) -> Verdict:
        if not self._current:
            return _UNJUDGED
        rows = stored.rows_of(stored.scans)
        added = stored.scans[stored.waiting[rows] & stored.labelled[rows]]
        return succession(self._current.radio_map, draft.radio_map, added, ~by_people(self._current, stored))

    def _offer(self, draft: Draft, verdict: Verdict, more_waits: bool = False) -> None:
        figures = {"scans": verdict.scans, "before_m": verdict.before_m, "after_m": verdict.after_m}
        candidate = draft.candidate(self._job.version, figures if verdict.scans else None)
        if verdict.reason:
            publishing.hold_back(self._engine, self._job, candidate, verdict.reason, more_waits)
        else:
            publishing.publish(self._engine, self._job, candidate, more_waits)

    def _refitted(self, start: Draft | None, kind: str, stored: Stored) -> Draft:
        draft = refitted(start if start and _kind(start.radio_map) == kind else None, stored, self._site)
        if _kind(draft.radio_map) != kind:
            raise RadiotreadError("the scans hear fewer than three of the receivers that are placed")
        return draft

    def _updated(self, start: Draft, ids: Ints) -> Draft:
        passed, ids = np.split(ids, [ids.searchsorted(self._first_of_newest(ids))])
        draft = updated(start, Stored.read(self._engine, ids, "positions", start.radio_map.frame))
        if not len(passed):
            return draft
        note = f"Only the newest {limits.UPDATE_SCANS:,} scans were read."
        report = replace(draft.report, notes=(*draft.report.notes, note))
        return replace(draft, report=report, refused={**draft.refused, "newer data took its place": passed})

    def _labels(self, kind: str, state: ColumnElement[bool]) -> Stored:
        """A walk with waypoints comes whole, with its scans before the first and after the last."""
        point = table.alias()
        points = point.c.venue == self._job.venue, point.c.label == kind, ~point.c.is_scan, point.c.x.is_not(None)
        surveying = tuple_(table.c.device, table.c.walk_id).in_(select(point.c.device, point.c.walk_id).where(*points))
        ids = self._ids(state, table.c.label == kind)
        ids = np.union1d(ids, self._ids(state, _UNPLACED, surveying)) if kind != "room" else ids
        return Stored.read(self._engine, ids, kind, self._site.venue.frame)

    def _survey(self, start: Draft | None, kind: str, state: ColumnElement[bool]) -> Stored:
        """The labelled records, and if they are few the unlabelled walks too: or all scans, if there are anchors."""
        stored, anchored = self._labels(kind, state), self._site.anchored
        if kind == "room" or not ((anchored or len(stored.ids)) and labels_are_few(start, stored)):
            return stored
        unplaced = self._ids(state, _UNPLACED)
        unplaced = unplaced[unplaced >= self._first_of_newest(unplaced)]
        stored = Stored.read(self._engine, np.union1d(stored.ids, unplaced), kind, self._site.venue.frame)
        walked = np.isin(stored.walk, stored.walk[stored.rows_of(stored.scans[stored.walked()])])
        return stored.only(stored.surveying() | walked | anchored)

    def _kinds(self) -> list[str]:
        """Of labels. Where positions are not settled, those of most contributors come first."""
        if self._current and (kind := _kind(self._current.radio_map)) != "room":
            return [kind]
        support = func.count(table.c.contributor.distinct()).desc(), func.count().desc()
        query = select(table.c.label).where(table.c.venue == self._job.venue, _USABLE, table.c.label.in_(AXES))
        with self._engine.connect() as connection:
            kinds = list(connection.scalars(query.group_by(table.c.label).order_by(*support)))
        if not kinds and self._site.anchored:
            kinds = ["degrees" if self._site.venue.frame else "metres"]
        return [*kinds, "room"]

    def _first_of_newest(self, ids: Ints) -> int:
        scans = np.intersect1d(ids, self._ids(_UNPLACED, table.c.is_scan), assume_unique=True)
        return int(scans[-limits.UPDATE_SCANS]) if len(scans) > limits.UPDATE_SCANS else 0

    def _ids(self, *conditions: ColumnElement[Any]) -> Ints:
        return records.ids(self._engine, self._job.venue, table.c.id <= self._job.through, *conditions)

    def _opened(self, version: int | None) -> Draft | None:
        return Draft.of(versions.opened(self._engine, self._job.venue, version), self._all) if version else None

    @cached_property
    def _current(self) -> Draft | None:
        return self._opened(self._job.version)

    @cached_property
    def _site(self) -> Site:
        in_use = self._current.radio_map if self._current else None
        frame = in_use.frame if in_use else None  # uploaded plans are placed in its metres, so later maps keep it
        venue = in_use.venue if in_use and in_use.venue.floors else Venue(frame=frame)
        return Site(
            receivers.laid_over(self._engine, self._job.venue, venue, frame), in_use, self._all, self._ids(_LEARNT)
        )

    @cached_property
    def _all(self) -> Ints:
        return self._ids()


def _best_start(lineage: list[Row[Any]], stored: Ints) -> int | None:
    """Only going back to before some data undoes all that it did. What else was learnt since must be stored still."""
    lost = [Holding.in_row(row).lost(stored) for row in lineage]
    if lost[0] in lost[1:]:
        return int(lineage[lost.index(lost[0], 1)].version)
    return lineage[0].version if lost[0] else None


def _kind(radio_map: RadioMap) -> str:
    return "room" if radio_map.method == ROOMS_ONLY else "degrees" if radio_map.frame else "metres"


def _likeliest_part(in_use: RadioMap, stored: Stored) -> Bools | None:
    """The waiting records that the map in use agrees with, or else one contributor's. None if all are alike."""
    sent = codes(stored.contributor, stored.upload, np.where(stored.upload > 0, 0, stored.walk))
    rows = stored.rows_of(stored.scans)
    judged = stored.waiting[rows] & stored.labelled[rows]
    agrees, doubt = agreement(in_use, stored.scans[judged]), np.ones(sent.max(initial=0) + 1, int)
    for own in members(of_scan := sent[rows[judged]]):
        doubt[of_scan[own[0]]] = 2 if np.isnan(agrees[own]).mean() > 0.5 else np.nanmean(agrees[own]) < 0.5
    if not stored.waiting.any():
        return None
    for key in (doubt[sent], codes(stored.contributor)):
        part: Bools = stored.waiting & (key == key[stored.waiting].min())
        if (part != stored.waiting).any():
            return part
    return None
