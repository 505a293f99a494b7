"""k nearest neighbours, tuned on the survey: the baseline to beat. See docs/research.md."""

from dataclasses import replace
from itertools import product

import numpy as np

from radiotread.core.arrays import at_most, lengths
from radiotread.core.errors import RadiotreadError
from radiotread.core.model import FLOOR_PENALTY_M, Learnt
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.validation.splits import groups
from radiotread.papers.knn.distances import DISTANCES, NearestScans
from radiotread.papers.wknn.neighbours import voted

_NEIGHBOURS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144)
_OLDEST_MS = (np.inf, 10_000.0, 5000.0)
_JUDGES = 500  # held-out scans


def knn(survey: Scans, venue: Venue, seed: int, *, k: int = 0, distance: str = "") -> Learnt:
    """Whatever is not given is chosen for the least mean error, with each scan's own walk or place left out."""
    if k < 0:
        raise RadiotreadError(f"k must be at least 1, or 0 to tune it, not {k}")
    if distance and distance not in DISTANCES:
        raise RadiotreadError(f"there is no distance {distance!r}: choose from {', '.join(DISTANCES)}")
    group, judges = groups(survey), at_most(np.arange(len(survey)), _JUDGES)
    counts, tried = [k] if k else _NEIGHBOURS, []
    ages_ms = np.unique(np.minimum(_OLDEST_MS, survey.readings.age_ms.max()))[::-1].tolist()
    for name, age_ms in product([distance] if distance else DISTANCES, ages_ms):
        oldest_ms = None if age_ms == ages_ms[0] else age_ms
        model = NearestScans(survey.readings, survey.xy, survey.floor, len(survey.emitters), 1, name, oldest_ms)
        rows, distances = model.nearest(survey.readings[judges], max(counts), (group[judges], group))
        for count in counts:
            found = voted(survey.xy[rows[:, :count]], survey.floor[rows[:, :count]], distances[:, :count])
            error_m = lengths(found.xy - survey.xy[judges]) + FLOOR_PENALTY_M * (found.floor != survey.floor[judges])
            tried.append((error_m.mean(), replace(model, count=count)))
    best = min(tried, key=lambda pair: pair[0])[1]
    settings: dict[str, float] = {"neighbours": best.count, f"{best.distance}_distance": 1}
    if best.oldest_ms:
        settings["oldest_ms"] = best.oldest_ms
    return Learnt(best, survey.xy, survey.floor, np.ones(len(survey)), settings)
