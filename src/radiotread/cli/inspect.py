"""`radiotread inspect`."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

from radiotread.cli import console
from radiotread.cli.options import Emitters, Json, Reader, Report, Venues, as_typed, is_map, reading
from radiotread.cli.outputs import check_report
from radiotread.core.errors import RadiotreadError
from radiotread.reports.tables import Table, confusion_tables, map_tables, scores_table


@reading
def inspect(
    reader: Reader,
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH...", help="A map, or files or folders of scans.")
    ] = None,
    venue: Venues = None,
    output: Report = None,
    emitter: Emitters = None,
    as_json: Json = False,
) -> None:
    """Describe a map, or show how data is read."""
    paths = paths or []
    if not (paths or venue):
        raise BadParameter("give a map, scans or --venue", param_hint="PATH...")
    if len(paths) == 1 and is_map(paths[0]) and not venue:
        _inspect_map(paths[0], output, emitter or [], as_json)
    elif output or emitter or any(map(is_map, paths)):
        raise RadiotreadError("inspect takes either one map or data, and writes a report only for a map")
    else:
        from radiotread.formats import explain

        with console.progress("Reading"):
            notes = explain(*paths, **reader.keywords) if paths else []
        if venue:
            from radiotread.formats.venues.sources import explain_venue

            notes += explain_venue(venue, reader.context())
        notes = [(topic, as_typed(text)) for topic, text in notes]
        if as_json:
            console.print_json([{"topic": topic, "text": text} for topic, text in notes])
        else:
            console.print_tables(Table(console.names(paths + (venue or [])), notes))


def _inspect_map(path: Path, output: Path | None, emitters: list[str], as_json: bool) -> None:
    from radiotread.evaluation import compare, describe
    from radiotread.radio_map import ROOMS_ONLY, RadioMap

    check_report(output, [path])
    radio_map = RadioMap.load(path)
    if output:
        from radiotread.reports.documents import map_report
        from radiotread.reports.page import write_page

        write_page(output, "Radio map", path.name, map_report(radio_map, emitters))
        console.say(f"Wrote {output}")
    checks = {}
    if radio_map.method == ROOMS_ONLY:
        # The smallest maps have too few scans to hold any out.
        with console.progress("Cross-validating"), suppress(RadiotreadError):
            checks = compare(radio_map.samples.scans)
    if as_json:
        facts = asdict(describe(radio_map))
        for check in checks.values():
            facts |= {"room_hit": check.scores.room_hit, "confusions": [pair._asdict() for pair in check.confusions]}
        console.print_json(facts)
    else:
        scores = [scores_table(checks, "Cross-validation")] if checks else []
        console.print_tables(*map_tables(describe(radio_map)), *scores, *confusion_tables(checks))
