"""Results as tables of plain text, which the terminal and the page both show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from radiotread.evaluation import Description, Evaluation
    from radiotread.evaluation.description import Group
    from radiotread.evaluation.scoring import Scores

_MOST_GROUPS = 12
_SCORES = "Mean", "50%", "75%", "90%", "95%", "Floor", "Room", "Radius", "No fix"


class Table(NamedTuple):
    """With `headers`, each row is a name and figures. Without, it is a topic and a text."""

    title: str
    rows: Sequence[Sequence[str]]
    headers: Sequence[str] = ()
    footnote: str = ""
    ends_in_prose: bool = False  # if the last column is no figure
    rest: Sequence[Sequence[str]] = ()  # further rows, which a page shows on request


def cut(table: Table, most: int, which: str) -> Table:
    """The table with all but `most` of its rows set aside. `which` says what the first are, as "The commonest"."""
    if len(table.rows) <= most:
        return table
    return table._replace(
        rows=table.rows[:most], rest=table.rows[most:], footnote=f"{which} {most} of {len(table.rows):,}."
    )


def scores_table(evaluations: Mapping[str, "Evaluation"], title: str = "", kind: str = "Method") -> Table:
    if all(evaluation.fixes.room_probabilities for evaluation in evaluations.values()):
        return _room_scores_table(evaluations, title or "Rooms", kind)
    rows = [[name, *_figures(evaluation.scores).values()] for name, evaluation in evaluations.items()]
    counts = sorted({evaluation.scores.positions for evaluation in evaluations.values()})
    places = "waypoints" if any(evaluation.trails for evaluation in evaluations.values()) else "labelled positions"
    return Table(
        title or "Error in metres",
        rows,
        [kind, *_SCORES],
        f"{' or '.join(f'{count:,}' for count in counts)} {places}. Errors are horizontal. Floor, Room and "
        "Radius are the shares of fixes with the right floor, the right room, and the truth within their 95% radius.",
    )


def breakdown_tables(evaluation: "Evaluation") -> list[Table]:
    """One method's scores by building, floor and device, where there are several. The worst come first."""
    truth, tables = evaluation.truth, []
    floor = truth.floor.astype(str).astype(object)
    if truth.building is not None and len(set(truth.building)) > 1:
        floor = truth.building + ", floor " + floor
    shown = ["Mean", "50%", "95%", "Floor", "Radius"] if evaluation.scores.mean_m is not None else ["Room"]
    for kind, names in (("Building", truth.building), ("Floor", floor), ("Device", truth.device)):
        if names is None or len(scores := evaluation.scores_by(names)) < 2:
            continue
        worst_first = sorted(
            scores.items(), key=lambda pair: (pair[1].no_fix < 1, -(pair[1].mean_m or 0), pair[1].room_hit or 0)
        )
        rows = [
            [group or "not named", f"{own.positions:,}", *(_figures(own)[header] for header in (*shown, "No fix"))]
            for group, own in worst_first
        ]
        table = Table(f"By {kind.lower()}", rows, [kind, "Positions", *shown, "No fix"])
        tables.append(cut(table, _MOST_GROUPS, "The worst"))
    return tables


def no_fix_tables(evaluations: Mapping[str, "Evaluation"]) -> list[Table]:
    """A table of the reasons, unless every position has a fix."""
    counts = [Counter(one.fixes.reason[~one.fixes.found].tolist()) for one in evaluations.values()]
    reasons = [reason for reason, _ in sum(counts, Counter[str]()).most_common()]
    rows = [[reason, *(f"{count[reason]:,}" for count in counts)] for reason in reasons]
    return [Table("Why there was no fix", rows, ["Reason", *evaluations])] if rows else []


def _room_scores_table(evaluations: Mapping[str, "Evaluation"], title: str, kind: str) -> Table:
    rows = [
        [name, f"{one.scores.positions:,}", _figure(one.scores.room_hit, ".1%"), _figure(one.scores.no_fix, ".1%")]
        for name, one in evaluations.items()
    ]
    footnote = "Room is the share of fixes that name the right room."
    return Table(title, rows, [kind, "Scans", "Room", "No fix"], footnote)


def confusion_tables(evaluations: Mapping[str, "Evaluation"]) -> list[Table]:
    """For each evaluation that names rooms and gives no positions."""
    tables = []
    for evaluation in evaluations.values():
        if evaluation.fixes.room_probabilities and (pairs := evaluation.confusions):
            rows = [[f"{one.room} / {one.taken_for}", f"{one.positions:,}", f"{one.share:.1%}"] for one in pairs]
            headers = ["Room / taken for", "Scans", "Share of the room's"]
            tables.append(cut(Table("Confused rooms", rows, headers), _MOST_GROUPS, "The commonest"))
    return tables


def map_tables(description: "Description") -> list[Table]:
    positions = "latitude and longitude" if description.georeferenced else "the site's own metres"
    facts = [
        ("Method", description.method),
        ("Samples", f"{description.samples:,}, of which {description.doubted:,} have a doubted label"),
        ("Positions", "none" if description.method == "rooms" else positions),
        ("Rooms", f"{description.rooms:,}"),
    ]
    for radio in description.radios:
        facts.append((radio.name, f"{radio.emitters:,} emitters"))
        if radio.settings:
            facts.append(("Settings", ", ".join(f"{name} {value:.5g}" for name, value in radio.settings.items())))
    facts += remarks(description.left_out, description.notes)
    tables = [
        Table("Map", facts),
        _groups_table("Floor", description.floors, len(description.floors)),
        _groups_table("Device", description.devices, _MOST_GROUPS),
        _groups_table("Walk", description.walks, _MOST_GROUPS),
    ]
    return [table for table in tables if table.rows]


def remarks(skipped: Mapping[str, int], notes: Sequence[str]) -> list[tuple[str, str]]:
    left_out = [("Left out", f"{count:,} x {reason}") for reason, count in skipped.items()]
    return left_out + [("Note", note) for note in notes]


def _groups_table(kind: str, groups: Sequence["Group"], most: int) -> Table:
    """The first few groups, and every doubtful one."""
    first = {group for rank, group in enumerate(groups) if rank < most or group.doubtful}
    rows = [
        [
            group.name + f" of {group.device}" * bool(group.device) + " (doubtful)" * group.doubtful,
            f"{group.samples:,}",
            f"{group.reliability:.2f}",
            f"{group.doubted:.0%}",
            f"{group.moved_m:.1f}",
        ]
        for group in sorted(groups, key=lambda group: group not in first)
    ]
    table = Table(f"{kind}s", rows, [kind, "Samples", "Reliability", "Doubted", "Moved (m)"])
    return cut(table, len(first), "The least reliable")


def _figures(scores: "Scores") -> dict[str, str]:
    errors = scores.mean_m, scores.p50_m, scores.p75_m, scores.p90_m, scores.p95_m
    shares = scores.floor_hit, scores.room_hit, scores.radius_coverage
    no_fix = "<0.1%" if 0 < scores.no_fix < 0.001 else _figure(scores.no_fix, ".1%")
    figures = *(_figure(m, ".2f") for m in errors), *(_figure(share, ".1%") for share in shares), no_fix
    return dict(zip(_SCORES, figures, strict=True))


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
