"""An update's report as tables of plain text, and as JSON."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from radiotread.reports.tables import Table, cut, remarks

if TYPE_CHECKING:
    from radiotread.mapping.updating.report import EmitterChange, Report

_CHANGES = {"new": "New", "gone": "Gone", "moved": "Moved", "power": "New power"}
_MOST_ROWS = 12


def update_tables(report: "Report") -> list[Table]:
    """What changed, any checks, and the walks and devices, with those that were refused first."""
    scans, used = sum(source.scans for source in report.sources), sum(source.used for source in report.sources)
    refused = sum(not source.used for source in report.sources)
    facts = [
        ("Verdict", verdict(report)),
        ("Scans", f"{used:,} of {scans:,} used"),
        ("Walks", f"{len(report.sources) - refused:,} used, {refused:,} refused"),
    ]
    for change, topic in _CHANGES.items():
        if found := [emitter for emitter in report.emitters if emitter.change == change]:
            names = [one.emitter + _power(one) for one in found]
            facts.append((f"{topic} ({len(found):,})", _listed(names)))
    areas = defaultdict[str, float](float)
    for patch in set(report.patches):
        areas[patch.change] += patch.side_m**2
    facts.append(
        ("Area", ", ".join(f"{m2:,.0f} m² {change}" for change, m2 in sorted(areas.items())) or "none changed")
    )

    checks = [_checks_table(report)] if report.checks else []
    return [Table("Update", facts + remarks({}, report.notes)), *checks, _sources_table(report)]


def emitters_table(report: "Report") -> Table:
    """Every change, the surest first."""
    rows = [
        [
            one.emitter,
            _CHANGES[one.change] + _power(one),
            "-" if one.confidence is None else f"{one.confidence:.0%}",
            *(("-", "-") if one.x_m is None else (str(one.floor), f"{one.x_m:.0f}, {one.y_m:.0f}")),
        ]
        for one in sorted(report.emitters, key=lambda one: -(one.confidence or 0))
    ]
    return cut(
        Table("Emitters that changed", rows, ["Emitter", "Change", "Sure", "Floor", "x, y (m)"]),
        _MOST_ROWS,
        "The surest",
    )


def report_json(report: "Report") -> dict[str, Any]:
    rows = {
        name: [row._asdict() for row in getattr(report, name)] for name in ("sources", "emitters", "patches", "checks")
    }
    return rows | {"stale": bool(report.stale), "notes": report.notes}


def verdict(report: "Report") -> str:
    if report.stale:
        return "The map was stale: the new data disagrees with it."
    if any(source.used for source in report.sources):
        return "The map was not stale: the new data agrees with it."
    return "None of the data could be used, so it does not show whether the map is stale."


def _checks_table(report: "Report") -> Table:
    rows = [
        [one.name, f"{one.scans:,}", f"{one.before_m:.2f}", f"{one.after_m:.2f}", "passed" if one.passed else "failed"]
        for one in sorted(report.checks, key=lambda one: one.passed)
    ]
    footnote = (
        "Mean errors in metres on held-out scans, without and with a part of the update. What failed was left out."
    )
    return Table("Checks", rows, ["Check", "Scans", "Without", "With", "Result"], footnote)


def _sources_table(report: "Report") -> Table:
    rows = [
        [
            one.name + f" of {one.device}" * (one.device not in ("", one.name)),
            f"{one.scans:,}",
            f"{one.used:,}",
            one.reason,
        ]
        for one in sorted(report.sources, key=lambda one: (not one.reason, one.used / max(one.scans, 1)))
    ]
    table = Table("Walks used and refused", rows, ["Walk", "Scans", "Used", "Why not all"], ends_in_prose=True)
    return cut(table, _MOST_ROWS, "The least used")


def _power(change: "EmitterChange") -> str:
    return "" if change.power_db is None else f" ({change.power_db:+.0f} dB)"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_ROWS
    return ", ".join(names[:_MOST_ROWS]) + f" and {more:,} more" * (more > 0)
