"""An update's report as tables of plain text, and as JSON."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from radiotread.reports.tables import Table, remarks

if TYPE_CHECKING:
    from radiotread.mapping.updating.report import Report

_CHANGES = {"new": "New", "gone": "Gone", "moved": "Moved", "power": "New power"}
_MOST_EMITTERS = 12


def update_tables(report: "Report", most_sources: int = 12) -> tuple[Table, Table]:
    """What changed, and the walks and devices, with those that were refused first."""
    scans, used = sum(source.scans for source in report.sources), sum(source.used for source in report.sources)
    refused = sum(not source.used for source in report.sources)
    facts = [
        ("Verdict", verdict(report)),
        ("Scans", f"{used:,} of {scans:,} used"),
        ("Walks", f"{len(report.sources) - refused:,} used, {refused:,} refused"),
    ]
    for change, topic in _CHANGES.items():
        if found := [emitter for emitter in report.emitters if emitter.change == change]:
            names = [e.emitter + ("" if e.power_db is None else f" ({e.power_db:+.0f} dB)") for e in found]
            facts.append((f"{topic} ({len(found):,})", _listed(names)))
    areas = defaultdict[str, float](float)
    for patch in set(report.patches):
        areas[patch.change] += patch.side_m**2
    facts.append(
        ("Area", ", ".join(f"{m2:,.0f} m² {change}" for change, m2 in sorted(areas.items())) or "none changed")
    )

    shown = sorted(report.sources, key=lambda source: (not source.reason, source.used / max(source.scans, 1)))
    rows = [[source.name, f"{source.scans:,}", f"{source.used:,}", source.reason] for source in shown[:most_sources]]
    footnote = f"The least used {len(rows)} of {len(shown):,}." * (len(rows) < len(shown))
    sources = Table(
        "Walks used and refused", rows, ["Walk", "Scans", "Used", "Why not all"], footnote, ends_in_prose=True
    )
    return Table("Update", facts + remarks({}, report.notes)), sources


def report_json(report: "Report") -> dict[str, Any]:
    rows = {name: [row._asdict() for row in getattr(report, name)] for name in ("sources", "emitters", "patches")}
    return rows | {"stale": bool(report.stale), "notes": report.notes}


def verdict(report: "Report") -> str:
    if report.stale:
        return "The map was stale: the new data disagrees with it."
    if any(source.used for source in report.sources):
        return "The map was not stale: the new data agrees with it."
    return "None of the data could be used, so it does not show whether the map is stale."


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_EMITTERS
    return ", ".join(names[:_MOST_EMITTERS]) + f" and {more:,} more" * (more > 0)
