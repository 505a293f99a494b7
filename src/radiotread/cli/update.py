"""`radiotread update`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from radiotread.cli import console
from radiotread.cli.options import Inputs, MapPath, MotionTable, Reader, Waypoints, reading
from radiotread.cli.outputs import check_outputs


@reading
def update(
    reader: Reader,
    map_path: MapPath,
    inputs: Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="NEW_MAP", help="Where to write the new map.")],
    method: Annotated[str, Option(metavar="NAME", help="default or dbscan.")] = "default",
    waypoints: Waypoints = None,
    motion: MotionTable = None,
) -> None:
    """Refresh a map from unlabelled walks or scans."""
    import radiotread

    check_outputs(output, inputs=[map_path, *inputs, waypoints, motion])
    radio_map = radiotread.RadioMap.load(map_path)
    with console.progress("Reading"):
        radiotread.update(radio_map, reader.data(inputs, waypoints, motion), method).radio_map.save(output)
    console.say(f"Wrote {output}")
