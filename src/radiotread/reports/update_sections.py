"""Sections about an update."""

import numpy as np

from radiotread.mapping.updating import Report
from radiotread.reports.page import LEGEND, Section, View
from radiotread.reports.plans import Plans, lines
from radiotread.reports.update_tables import emitters_table, update_tables

_COLOURS = {"refreshed": "44,127,184", "changed": "224,123,0", "grown": "26,152,112", "held": "122,128,138"}
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) / 2


def summary(report: Report) -> list[Section]:
    """The verdict, and then the details."""
    facts, *details = update_tables(report)
    tables = facts._replace(title="The update"), *details, emitters_table(report)
    return [Section(table.title, tables=[table._replace(title="")]) for table in tables if table.rows]


def patches(report: Report, plans: Plans) -> Section:
    views = []
    for level, plan in plans.items():
        traces = []
        for change, colour in _COLOURS.items():
            here = [patch for patch in report.patches if (patch.floor, patch.change) == (level, change)]
            squares = lines((patch.side_m * _SQUARE + (patch.x_m, patch.y_m) for patch in here), "white", 0.5)
            filled = {"fill": "toself", "fillcolor": f"rgba({colour},0.55)", "name": change, "showlegend": True}
            traces += [squares | filled] * bool(here)
        views.append(View(traces, {"Floor": str(level)}, plan, "" if traces else "Nothing changed on this floor."))
    text = (
        "New data refreshed a place where it agreed with the map, changed it where it did not, and grew the map where "
        "there was no survey. A place was held as it was if its new data could not be shown to be sound."
    )
    return Section("Where the map changed", text, views, LEGEND)
