"""What a job does: stored data in, a map version out."""

from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Engine

from radiotread.core.errors import RadiotreadError
from radiotread.evaluation import describe
from radiotread.mapping.fitting import METHODS, fit
from radiotread.mapping.updating import Report, Update, update
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.reports.update_tables import report_json
from radiotread.server import limits, packing
from radiotread.store import jobs, records, versions
from radiotread.store.schema import records as table


def learn(engine: Engine, job: jobs.Claim) -> None:
    try:
        current = versions.load(engine, job.venue, job.version) if job.version else None
        if job.kind == "update" and current:
            radio_map, report = _updated(engine, job, current, job.learnt_through, job.through)
        else:
            # The unlabelled data that the earlier maps took in is learnt again, so a fit does not undo updates.
            radio_map, report = _updated(engine, job, _fitted(engine, job, current), 0, job.learnt_through)
    except RadiotreadError as error:
        return versions.publish_nothing(engine, job, "failed", str(error).replace("\0", ""))
    if radio_map is current:
        message = " ".join(["Nothing new was learnt.", *report.notes])
        return versions.publish_nothing(engine, job, "done", message, report_json(report))
    return versions.publish(engine, job, versions.packed(radio_map), summary(radio_map, report), report_json(report))


def summary(radio_map: RadioMap, report: Report) -> dict[str, Any]:
    description, rooms_only = describe(radio_map), radio_map.method == ROOMS_ONLY
    return {
        "method": description.method,
        "samples": description.samples,
        "doubted": description.doubted,
        "rooms": description.rooms,
        "georeferenced": description.georeferenced,
        "emitters": sum(radio.emitters for radio in description.radios),
        "typical_error_m": None if rooms_only else round(radio_map.layers[0].calibration.typical_error_m, 2),
        "doubtful_devices": [asdict(group) for group in description.devices if group.doubtful],
        "doubtful_walks": [asdict(group) for group in description.walks if group.doubtful],
        "emitter_changes": report_json(report)["emitters"],
        "left_out": description.left_out,
        "notes": [*description.notes, *report.notes],
    }


def _fitted(engine: Engine, job: jobs.Claim, current: RadioMap | None) -> RadioMap:
    labelled = table.c.label == (job.positions or "room")
    data = packing.data_of(records.contents(engine, job.venue, labelled, table.c.id <= job.through))
    with engine.connect() as connection:
        base = versions.imported(connection, job.venue)
    if base:
        data.insert(0, base.scans)
    if not data:
        raise RadiotreadError("there are no labelled scans to fit a map on")
    if current and current.frame:  # uploaded plans are placed in its metres
        data = [part.in_frame(current.frame) for part in data]
    method = base.method if base and base.method in METHODS else "default"
    radio_map = fit(data, base.venue, method, only=base.only, ignore=base.ignore) if base else fit(data, None, method)
    return replace(radio_map, gait=base.gait) if base and base.gait.learnt else radio_map


def _updated(engine: Engine, job: jobs.Claim, radio_map: RadioMap, after: int, through: int) -> Update:
    if radio_map.method == ROOMS_ONLY:
        return Update(radio_map, Report())
    unplaced = table.c.label.in_(("", "room")), table.c.id <= through
    start, notes = records.before_newest(engine, job.venue, limits.UPDATE_SCANS, *unplaced), []
    if start > after:
        notes.append(f"Only the newest {limits.UPDATE_SCANS:,} scans were read.")
    data = packing.data_of(records.contents(engine, job.venue, *unplaced, table.c.id > max(start, after)))
    radio_map, report = update(radio_map, data) if data else (radio_map, Report())
    return Update(radio_map, replace(report, notes=(*report.notes, *notes)))
