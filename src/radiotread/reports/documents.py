"""Which sections make up each report."""

from collections.abc import Mapping, Sequence

import numpy as np

from radiotread.core.venue import Venue
from radiotread.evaluation import Evaluation
from radiotread.radio_map import RadioMap
from radiotread.reports import error_sections, map_sections
from radiotread.reports.page import Section
from radiotread.reports.plans import Plans, plans


def map_report(radio_map: RadioMap, emitters: Sequence[str] = ()) -> list[Section]:
    scans = radio_map.samples.scans
    return _about_map(radio_map, plans(radio_map.venue, scans.xy, scans.floor), emitters)


def evaluation_report(
    evaluations: Mapping[str, Evaluation], venue: Venue, radio_map: RadioMap | None = None, emitters: Sequence[str] = ()
) -> list[Section]:
    """The errors, and then the map if there is one. All must be in the same frame."""
    labels = [one.truth for one in evaluations.values()] + ([radio_map.samples.scans] if radio_map else [])
    floors = plans(venue, np.vstack([part.xy for part in labels]), np.concatenate([part.floor for part in labels]))
    return [
        error_sections.scores(evaluations),
        error_sections.error_curves(evaluations),
        error_sections.errors_on_plan(evaluations, floors),
        *(_about_map(radio_map, floors, emitters) if radio_map else []),
    ]


def _about_map(radio_map: RadioMap, floors: Plans, emitters: Sequence[str]) -> list[Section]:
    return [
        map_sections.reliability(radio_map, floors),
        map_sections.surfaces(radio_map, floors, emitters),
        map_sections.coverage(radio_map, floors),
        *map_sections.summary(radio_map),
    ]
