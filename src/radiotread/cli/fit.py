"""`radiotread fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radiotread.cli import console
from radiotread.cli.cluster import Scheduler, executor_at
from radiotread.cli.options import Json, MotionTable, Reader, Seed, Venues, Waypoints, reading
from radiotread.cli.outputs import check_outputs
from radiotread.core.errors import RadiotreadError


@reading
def fit(
    reader: Reader,
    output: Annotated[Path, Option("-o", "--output", metavar="MAP", help="Where to write the map.")],
    inputs: Annotated[
        list[Path] | None,
        Argument(metavar="INPUT...", help="Files or folders of scans, in any known format. Anchors alone need none."),
    ] = None,
    venue: Venues = None,
    waypoints: Waypoints = None,
    motion: MotionTable = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="default, knn, swsample, fgrid, sgrid, sraw, scluster, wknn, or one that is installed. "
            "Parameters follow a colon, as in wknn:k=7 or swsample:printed.",
        ),
    ] = "default",
    samples: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write each sample's reliability and corrected position (.csv, .parquet, .geojson)."
        ),
    ] = None,
    only: Annotated[list[str] | None, Option(metavar="EMITTER", help="Use no other emitters. May be repeated.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="EMITTER", help="Leave this one out. May be repeated.")] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Fit a radio map on labelled scans, on walks with a few waypoints, or on anchors."""
    import radiotread
    from radiotread.core.walk import gathered
    from radiotread.evaluation import describe
    from radiotread.formats.writing import check_format, write_table

    if not (inputs or venue):
        raise RadiotreadError("give the files of a survey as INPUT, or the places of anchors as --venue")
    check_outputs(output, samples, inputs=[*(inputs or ()), *(venue or ()), waypoints, motion])
    if samples:
        check_format(samples, georeferenced=True)
    with executor_at(scheduler) as executor, console.progress("Reading"):
        data, building = reader.data(inputs, waypoints, motion) if inputs else [], reader.venue(venue)
        if samples and data and not (building and building.frame):
            check_format(samples, georeferenced=gathered(data)[0].frame is not None)
        radio_map = radiotread.fit(
            data, building, method, only=only or None, ignore=ignore or (), seed=seed, executor=executor
        )
        radio_map.save(output)
        if samples:
            write_table(radio_map.samples.to_polars(), samples)
    description = describe(radio_map)
    console.say_left_out(description.left_out, description.notes)
    for kind, groups in (("device", description.devices), ("walk", description.walks)):
        if doubtful := [group.name for group in groups if group.doubtful]:
            console.say(
                f"Doubtful {kind}s: {', '.join(doubtful[:5])}" + f" and {len(doubtful) - 5} more" * (len(doubtful) > 5)
            )
    emitters = sum(radio.emitters for radio in description.radios)
    console.say(
        f"Wrote {output}: {emitters:,} emitters, {description.samples:,} samples, {description.doubted:,} doubted"
    )
    if as_json:
        console.print_json(asdict(description))
