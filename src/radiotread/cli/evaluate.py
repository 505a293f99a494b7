"""`radiotread evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from radiotread.cli import console
from radiotread.cli.options import Emitters, Json, Reader, Report, Seed, Venues, is_map, reading
from radiotread.cli.outputs import check_report
from radiotread.core.errors import RadiotreadError

if TYPE_CHECKING:
    from radiotread.evaluation import Evaluation


@reading
def evaluate(
    reader: Reader,
    paths: Annotated[list[Path], Argument(metavar="[MAP] INPUT...", help="Labelled scans, after the map to score.")],
    output: Report = None,
    emitter: Emitters = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A method to compare. May be repeated.  [default: default, swsample, wknn]"),
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="The number of folds in a comparison.")] = 5,
    venue: Venues = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score a map, or compare methods on a survey.

    With a map, its fixes are scored against the inputs' labels. Without one, methods are compared by
    cross-validation, holding out whole walks or places.
    """
    import radiotread
    from radiotread.evaluation.trials import COMPARED

    check_report(output, [*paths, *(venue or ())])
    radio_map = radiotread.RadioMap.load(paths[0]) if is_map(paths[0]) else None
    if radio_map and len(paths) == 1:
        raise RadiotreadError("give labelled scans after the map, to score it on")
    if radio_map and (method or venue):
        raise RadiotreadError("a map has its own method and venue: leave out the map to compare methods")
    if emitter and not radio_map:
        raise RadiotreadError("--emitter draws a map's surface: give a map first")
    with console.progress("Reading"):
        if radio_map:
            evaluations = {radio_map.method: radiotread.evaluate(radio_map, reader.scans(paths[1:]))}
            building, subtitle = radio_map.venue, f"{paths[0].name}, tested on {console.names(paths[1:])}"
        else:
            scans, given = reader.scans(paths), reader.venue(venue)
            evaluations = radiotread.compare(scans, given, method or COMPARED, folds, seed=seed)
            building = (given or radiotread.Venue()).in_frame(scans.frame)
            subtitle = f"Grouped cross-validation on {console.names(paths)}"
        if output:
            from radiotread.reports.documents import evaluation_report
            from radiotread.reports.page import write_page

            write_page(
                output, "Evaluation", subtitle, evaluation_report(evaluations, building, radio_map, emitter or ())
            )
    show_scores(evaluations, as_json)
    if output:
        console.say(f"Wrote {output}")


def show_scores(evaluations: Mapping[str, "Evaluation"], as_json: bool, *, simulated: bool = False) -> None:
    from radiotread.reports.tables import scores_table

    first = next(iter(evaluations.values()))
    if as_json:
        scores = {name: evaluation.scores._asdict() for name, evaluation in evaluations.items()}
        result = {"scores": scores, "left_out": first.skipped, "notes": first.notes}
        console.print_json(result | ({"simulated": True} if simulated else {}))
    else:
        console.print_tables(scores_table(evaluations, "Error in metres" + " (simulated)" * simulated))
    console.say_left_out(first.skipped, first.notes)
