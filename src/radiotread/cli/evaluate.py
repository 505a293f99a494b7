"""`radiotread evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radiotread.cli import console
from radiotread.cli.cluster import Scheduler, executor_at
from radiotread.cli.options import (
    Emitters,
    Json,
    Live,
    MotionTable,
    Reader,
    Report,
    Seed,
    Venues,
    Waypoints,
    is_map,
    reading,
)
from radiotread.cli.outputs import check_report, scores_json
from radiotread.core.errors import RadiotreadError
from radiotread.reports.tables import confusion_tables, scores_table


@reading
def evaluate(
    reader: Reader,
    paths: Annotated[list[Path], Argument(metavar="[MAP] INPUT...", help="Labelled scans, after the map to score.")],
    output: Report = None,
    emitter: Emitters = None,
    track: Annotated[bool, Option("--track", help="Track the inputs as walks, and score at their waypoints.")] = False,
    live: Live = False,
    waypoints: Waypoints = None,
    motion: MotionTable = None,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A method to compare. May be repeated.  [default: default, knn, swsample, wknn; with --track: "
            "default, kalman, scans]",
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Score positions that something else predicted for the inputs. May be repeated."),
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="The number of folds in a comparison.")] = 5,
    venue: Venues = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score a map, or compare methods on a survey.

    With a map, its fixes are scored against the inputs' labels, or with --track its tracks against their
    waypoints. Without one, methods are compared by cross-validation, holding out whole walks or places.
    --predictions scores the answers of other software in the same way.
    """
    import radiotread
    from radiotread.evaluation.comparing import COMPARED
    from radiotread.evaluation.tracks import TRACKED

    check_report(output, [*paths, *(venue or ()), *(predictions or ()), waypoints, motion])
    track = track or live
    radio_map = radiotread.RadioMap.load(paths[0]) if is_map(paths[0]) else None
    if radio_map and len(paths) == 1:
        raise RadiotreadError("give labelled scans after the map, to score it on")
    if track and not radio_map:
        raise RadiotreadError("tracks are scored on a map: give one first")
    if (waypoints or motion) and not track:
        raise RadiotreadError("--waypoints and --motion belong to walks: add --track")
    if radio_map and (venue or (method and not track)):
        raise RadiotreadError("a map has its own method and venue: leave out the map to compare methods")
    if predictions and (track or (method and not radio_map)):
        raise RadiotreadError(
            "--predictions scores single scans, alone or beside a map: leave out --track and --method"
        )
    if emitter and not radio_map:
        raise RadiotreadError("--emitter draws a map's surface: give a map first")
    with executor_at(scheduler) as executor, console.progress("Reading"):
        if radio_map:
            score = partial(radiotread.evaluate, radio_map, executor=executor)
            if track:
                walks = reader.walks(paths[1:], waypoints, motion)
                evaluations = {name: score(walks, method=name, live=live) for name in method or TRACKED}
            else:
                evaluations = {radio_map.method: score(scans := reader.scans(paths[1:]))}
            building = radio_map.venue
            subtitle = f"{paths[0].name}, tested on {console.names(paths[1:])}" + ", live" * live
        else:
            scans, given = reader.scans(paths), reader.venue(venue)
            building = (given or radiotread.Venue()).in_frame(scans.frame)
            if predictions:
                evaluations, subtitle = {}, f"Predictions for {console.names(paths)}"
            else:
                evaluations = radiotread.compare(scans, given, method or COMPARED, folds, seed=seed, executor=executor)
                subtitle = f"Grouped cross-validation on {console.names(paths)}"
        for path in predictions or ():
            evaluations[str(path)] = radiotread.score(path, scans.in_frame(building.frame), building)
        if output:
            from radiotread.reports.documents import evaluation_report
            from radiotread.reports.page import write_page

            write_page(
                output, "Evaluation", subtitle, evaluation_report(evaluations, building, radio_map, emitter or ())
            )
    first = next(iter(evaluations.values()))
    if as_json:
        confused = {name: [pair._asdict() for pair in one.confusions] for name, one in evaluations.items()}
        remarks = {"left_out": first.skipped, "notes": first.notes}
        console.print_json({"scores": scores_json(evaluations), "confusions": confused} | remarks)
    else:
        console.print_tables(scores_table(evaluations), *confusion_tables(evaluations))
    console.say_left_out(first.skipped, first.notes)
    if output:
        console.say(f"Wrote {output}")
