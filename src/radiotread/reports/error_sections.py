"""Sections about evaluations, each under its name."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from radiotread.evaluation import Evaluation
from radiotread.reports.page import LEGEND, SERIES, Section, View, label
from radiotread.reports.plans import Plans, colour_axis, dots, lines, thinned
from radiotread.reports.tables import Table, breakdown_tables, confusion_tables, no_fix_tables, remarks, scores_table

_SMALL_TO_LARGE = ["#2c7fb8", "#7fcdbb", "#fdc245", "#e8602c", "#a50f3c"]
_CURVE_POINTS = 400


def scores(evaluations: Mapping[str, Evaluation], kind: str = "Method") -> Section:
    said = dict.fromkeys(remark for one in evaluations.values() for remark in remarks(one.skipped, one.notes))
    tables = [scores_table(evaluations, kind=kind), *no_fix_tables(evaluations), *confusion_tables(evaluations)]
    return Section("Accuracy", tables=tables + [Table("", list(said))] * bool(said))


def breakdown(evaluations: Mapping[str, Evaluation]) -> list[Section]:
    """A section for each method, unless there is only one building, floor and device."""
    each = {name: breakdown_tables(evaluation) for name, evaluation in evaluations.items()}
    return [
        Section(f"Accuracy in parts: {name}", "As under Accuracy, with the worst first.", tables=tables)
        for name, tables in each.items()
        if tables
    ]


def error_curves(evaluations: Mapping[str, Evaluation]) -> Section:
    traces = []
    for number, (name, evaluation) in enumerate(evaluations.items()):
        error_m = np.sort(evaluation.error_m[evaluation.fixes.found])
        ranks = np.unique(np.linspace(0, len(error_m) - 1, min(len(error_m), _CURVE_POINTS)).astype(int))
        line = {"color": SERIES[number % len(SERIES)], "width": 1.6 if number else 3}
        curve = {"x": error_m[ranks].round(2), "y": ((ranks + 1) / len(evaluation.fixes)).round(4)}
        traces.append(curve | {"name": label(name), "mode": "lines", "line": line, "hoverinfo": "x+y+name"})
    axis = {"gridcolor": "#edf0f3", "zerolinecolor": "#c5ccd5"}
    layout = {
        "xaxis": axis | {"title": {"text": "Error (m)"}, "range": [0, 1.1 * _widest_m(evaluations)]},
        "yaxis": axis | {"tickformat": ".0%", "range": [0, 1.01]},
        "margin": {"l": 44, "r": 8, "t": 26, "b": 44},
    }
    text = "The share of all positions with a fix within each distance."
    return Section("Error distribution", text, [View(traces)], layout | LEGEND)


def scores_over_curves(title: str, evaluations: Mapping[str, Evaluation], kind: str = "Method") -> Section:
    curves = error_curves(evaluations)
    views = [replace(view, caption=curves.text) for view in curves.views]
    return Section(title, "", views, curves.layout | {"height": 230}, scores(evaluations, kind).tables)


def errors_on_plan(evaluations: Mapping[str, Evaluation], plans: Plans) -> Section:
    views = []
    for level, plan in plans.items():
        for name, evaluation in evaluations.items():
            fixes, truth, error_m = evaluation.fixes, evaluation.truth, evaluation.error_m
            if not (here := truth.floor == level).any():
                continue
            astray = fixes.found & (fixes.floor != level)
            rows, thinning = thinned(here, astray | ~fixes.found, len(plans) * len(evaluations))
            rows = rows[np.argsort(error_m[rows])]
            found, lost = rows[fixes.found[rows]], rows[~fixes.found[rows]]
            texts = [f"{error_m[i]:.1f} m" + f", on floor {fixes.floor[i]}" * int(astray[i]) for i in found]
            symbol = np.where(astray[found], 2, 0)  # plotly's diamond and circle
            traces = [
                lines(np.stack([truth.xy[found], fixes.xy[found]], 1), "rgba(60,71,84,0.3)"),
                dots(truth.xy[found], texts, color=error_m[found].round(1), coloraxis="coloraxis", symbol=symbol),
                dots(truth.xy[lost], list(map(label, fixes.reason[lost])), color="#1c2530", symbol="x"),
            ]
            why = Counter(fixes.reason[here & ~fixes.found].tolist()).most_common()
            reasons = "".join(f"; {count:,} x {reason}" for reason, count in why)
            caption = (
                f"{here.sum():,} positions: {(here & astray).sum():,} placed on another floor (diamonds), "
                f"{(here & ~fixes.found).sum():,} with no fix (crosses{reasons}).{thinning}"
            )
            views.append(View(traces, {"Floor": str(level), "Method": name}, plan, caption))
    layout = colour_axis(" m", _SMALL_TO_LARGE, 0, _widest_m(evaluations))
    return Section("Errors on the plan", "True positions coloured by error, with lines to their fixes.", views, layout)


def _widest_m(evaluations: Mapping[str, Evaluation]) -> float:
    """The end of a scale that shows most errors, and that one poor method cannot stretch."""
    return max(1.0, 1.2 * float(np.median([one.scores.p95_m or 0 for one in evaluations.values()])))
