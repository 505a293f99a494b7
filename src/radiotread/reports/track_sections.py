"""A section about tracked walks."""

from collections.abc import Mapping

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.evaluation import Evaluation
from radiotread.evaluation.scoring import Trail
from radiotread.evaluation.tracks import UNTRACKED
from radiotread.reports.page import LEGEND, SERIES, Section, Spec, View, label
from radiotread.reports.plans import Plans, dots, lines

_MOST_WALKS, _MOST_FIXES = 60, 1_500
_LEAST_VIEW_M = np.array([24.0, 14.0])


def tracks(evaluations: Mapping[str, Evaluation], plans: Plans) -> Section:
    """The evaluations must be of the same walks."""
    each_walk = zip(*(evaluation.trails for evaluation in evaluations.values()), strict=True)
    walks = sorted(each_walk, key=lambda trails: -len(trails[0].waypoints))
    shown, views = walks[:: -(-len(walks) // _MOST_WALKS)], []
    for level, plan in plans.items():
        for trails in shown:
            walk_id, waypoints, fixes = trails[0]
            if not (here := waypoints.values[:, 2] == level).any():
                continue
            truth = np.where(here[:, None], waypoints.values[:, :2], np.nan)
            traces = [lines([truth], "#1c2530", 1.5) | {"name": "truth", "showlegend": True}]
            for number, (name, trail) in enumerate(zip(evaluations, trails, strict=True)):
                traces.append(_drawn(name, trail, level, SERIES[number % len(SERIES)]))
            errors = ", ".join(f"{name} {_mean_error(one, walk_id)}" for name, one in evaluations.items())
            choice = {"Floor": str(level), "Walk": walk_id}
            # The first method stays in view, however far it strays.
            window = _around(np.vstack([truth[here], fixes.xy[fixes.found & (fixes.floor == level)]]))
            views.append(View(traces, choice, plan, f"Mean error on this walk: {errors}.", window))
    text = "Each walk's surveyed path, its scans located one by one, and its track."
    text += f" {len(shown)} of {len(walks):,} walks are drawn." * (len(shown) < len(walks))
    return Section("Tracks", text, views, LEGEND)


def _drawn(name: str, trail: Trail, level: int, colour: str) -> Spec:
    """Fixes on other floors leave gaps."""
    fixes = trail.fixes
    xy = np.where((fixes.floor == level)[:, None], fixes.xy, np.nan)[:: 1 + len(fixes) // _MOST_FIXES]
    trace = dots(xy, [], color=colour, size=5, opacity=0.55) if name == UNTRACKED else lines([xy], colour, 2.2)
    return trace | {"name": label(name), "showlegend": True, "hoverinfo": "skip"}


def _mean_error(evaluation: Evaluation, walk_id: str) -> str:
    error_m = evaluation.error_m[evaluation.fixes.found & (evaluation.fixes.keys["walk_id"] == walk_id)]
    return f"{error_m.mean():.1f} m" if len(error_m) else "no fix"


def _around(xy: Floats) -> Floats:
    middle, half = (xy.min(0) + xy.max(0)) / 2, np.maximum(0.6 * np.ptp(xy, axis=0) + 5, _LEAST_VIEW_M)
    return np.column_stack([middle - half, middle + half])
