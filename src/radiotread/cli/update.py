"""`radiotread update`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from radiotread.cli import console
from radiotread.cli.cluster import Scheduler, executor_at
from radiotread.cli.options import Inputs, Json, MapPath, MotionTable, Reader, Waypoints, reading
from radiotread.cli.outputs import check_outputs, check_report, scores_json, skipped_in
from radiotread.core.errors import RadiotreadError
from radiotread.reports.tables import scores_table
from radiotread.reports.update_tables import report_json, update_tables


@reading
def update(
    reader: Reader,
    map_path: MapPath,
    inputs: Inputs,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="NEW_MAP", help="Where to write the new map.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say whether the map is stale, and write no new one.")] = False,
    method: Annotated[str, Option(metavar="NAME", help="default, dbscan or dbscan:printed.")] = "default",
    check: Annotated[
        list[Path] | None,
        Option(metavar="LABELLED", help="Score the old and the new map on these scans. May be repeated."),
    ] = None,
    page: Annotated[Path | None, Option("--report", metavar="REPORT", help="Also write an .html report.")] = None,
    waypoints: Waypoints = None,
    motion: MotionTable = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Refresh a map from unlabelled walks or scans."""
    import radiotread

    if dry_run == bool(output):
        raise RadiotreadError("give either -o NEW_MAP, or --dry-run to write no map")
    given = [map_path, *inputs, *(check or ()), waypoints, motion]
    check_outputs(output, page, inputs=given)
    check_report(page, given)
    if shared := {path.resolve() for path in check or ()} & {path.resolve() for path in inputs}:
        raise RadiotreadError(f"{min(shared).name} is both an input and a check: check on scans that are not learnt")
    radio_map = radiotread.RadioMap.load(map_path)
    radio_map.require_positions("an update")
    with executor_at(scheduler) as executor, console.progress("Reading"):
        data, labelled = reader.data(inputs, waypoints, motion), reader.scans(check) if check else None
        checks = {} if labelled is None else {"before": radiotread.evaluate(radio_map, labelled)}
        new_map, report = radiotread.update(radio_map, data, method, executor=executor)
        checks |= {} if labelled is None else {"after": radiotread.evaluate(new_map, labelled)}
        if output:
            new_map.save(output)
        if page:
            from radiotread.reports.documents import update_report
            from radiotread.reports.page import write_page

            subtitle = f"{map_path.name}, from {console.names(inputs)}" + " (dry run)" * dry_run
            write_page(page, "Update", subtitle, update_report(report, new_map, checks))
    left_out = skipped_in(data)
    if as_json:
        console.print_json(report_json(report) | {"left_out": left_out, "check": scores_json(checks) or None})
    else:
        console.print_tables(*update_tables(report), *([scores_table(checks, kind="Map")] if checks else []))
    console.say_left_out(left_out)
    if checks:
        console.say_left_out(
            {f"{why}, in the check": n for why, n in checks["after"].skipped.items()}, checks["after"].notes
        )
    for path in filter(None, (output, page)):
        console.say(f"Wrote {path}")
