"""Which sections make up each report."""

from collections.abc import Mapping, Sequence

import numpy as np

from radiotread.core.venue import Venue
from radiotread.evaluation import Evaluation
from radiotread.mapping.updating import Report
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.reports import error_sections, map_sections, track_sections, update_sections
from radiotread.reports.page import Section
from radiotread.reports.plans import Plans, plans


def map_report(radio_map: RadioMap, emitters: Sequence[str] = ()) -> list[Section]:
    if radio_map.method == ROOMS_ONLY:
        return map_sections.summary(radio_map)
    scans = radio_map.samples.scans
    return _about_map(radio_map, plans(radio_map.venue, scans.xy, scans.floor), emitters)


def evaluation_report(
    evaluations: Mapping[str, Evaluation], venue: Venue, radio_map: RadioMap | None = None, emitters: Sequence[str] = ()
) -> list[Section]:
    """The errors, and then the map if there is one. All must be in the same frame."""
    if any(one.fixes.room_probabilities for one in evaluations.values()):
        parts = error_sections.breakdown(evaluations)
        return [error_sections.scores(evaluations), *parts, *(map_report(radio_map) if radio_map else [])]
    labels = [one.truth for one in evaluations.values()] + ([radio_map.samples.scans] if radio_map else [])
    floors = plans(venue, np.vstack([part.xy for part in labels]), np.concatenate([part.floor for part in labels]))
    return [
        error_sections.scores(evaluations),
        error_sections.error_curves(evaluations),
        *([track_sections.tracks(evaluations, floors)] if any(one.trails for one in evaluations.values()) else []),
        error_sections.errors_on_plan(evaluations, floors),
        *error_sections.breakdown(evaluations),
        *(_about_map(radio_map, floors, emitters) if radio_map else []),
    ]


def update_report(report: Report, new_map: RadioMap, checks: Mapping[str, Evaluation]) -> list[Section]:
    """`checks` score the maps before and after, if there were labels to do so."""
    samples = new_map.samples
    xy = np.vstack([samples.corrected_xy, *((patch.x_m, patch.y_m) for patch in report.patches)])
    floor = np.concatenate([samples.corrected_floor, np.array([patch.floor for patch in report.patches], int)])
    facts, *details = update_sections.summary(report)
    errors = [error_sections.scores_over_curves("Before and after", checks, "Map")] if checks else []
    return [facts, update_sections.patches(report, plans(new_map.venue, xy, floor)), *errors, *details]


def story_report(
    radio_map: RadioMap,
    located: Mapping[str, Evaluation],
    tracked: Mapping[str, Evaluation],
    report: Report,
    checks: Mapping[str, Evaluation],
    seeded: RadioMap,
    unsurveyed: Mapping[str, Evaluation],
) -> list[Section]:
    """A map's fit, its tracks, its update and a map from marks, each as figures beside a plan, and then the details."""
    floors = plans(radio_map.venue, radio_map.samples.scans.xy, radio_map.samples.scans.floor)
    facts, *details = update_sections.summary(report)
    reliability, *about_map = _about_map(radio_map, floors, ())
    return [
        error_sections.scores_over_curves("Single scans, after a noisy survey", located),
        reliability,
        error_sections.scores_over_curves("Tracks against single scans", tracked),
        track_sections.tracks(tracked, floors),
        error_sections.scores_over_curves("The building changes, and people walk", checks, "Map"),
        update_sections.patches(report, floors),
        error_sections.scores_over_curves("With no survey", unsurveyed, "Map"),
        *map_sections.placed(seeded, floors),
        facts,
        *details,
        error_sections.errors_on_plan(located, floors),
        *about_map,
    ]


def _about_map(radio_map: RadioMap, floors: Plans, emitters: Sequence[str]) -> list[Section]:
    charts = [
        map_sections.reliability(radio_map, floors),
        *map_sections.placed(radio_map, floors),
        map_sections.surfaces(radio_map, floors, emitters),
        map_sections.coverage(radio_map, floors),
    ]
    return [*(chart for chart in charts if chart.views), *map_sections.summary(radio_map)]
