"""`radiotread track`."""

from typing import Annotated

from typer import Option

from radiotread.cli import console
from radiotread.cli.options import FixesFile, Inputs, Json, Live, MapPath, MotionTable, Reader, Waypoints, reading
from radiotread.cli.outputs import check_outputs, deliver, skipped_in


@reading
def track(
    reader: Reader,
    map_path: MapPath,
    inputs: Inputs,
    output: FixesFile = None,
    live: Live = False,
    method: Annotated[str, Option(metavar="NAME", help="default or kalman.")] = "default",
    waypoints: Waypoints = None,
    motion: MotionTable = None,
    as_json: Json = False,
) -> None:
    """Follow each walk, from its steps and scans."""
    import radiotread
    from radiotread.formats.writing import check_format

    check_outputs(output, inputs=[map_path, *inputs, waypoints, motion])
    radio_map = radiotread.RadioMap.load(map_path)
    if output:
        check_format(output, georeferenced=radio_map.frame is not None)
    with console.progress("Reading"):
        walks = reader.walks(inputs, waypoints, motion)
        fixes = radiotread.track(radio_map, walks, method=method, live=live)
    walk_ids = fixes.keys["walk_id"]
    tracked = set(walk_ids[fixes.found])
    for name, reason in dict(zip(walk_ids, fixes.reason, strict=True)).items():
        if name not in tracked:
            console.say(f"Not tracked: {name} ({reason})")
    deliver([(fixes, skipped_in(walks))], output, as_json)
