"""`radiotread locate`."""

from radiotread.cli import console
from radiotread.cli.options import FixesFile, Inputs, Json, MapPath, Reader, reading
from radiotread.cli.outputs import check_outputs, deliver


@reading
def locate(
    reader: Reader,
    map_path: MapPath,
    inputs: Inputs,
    output: FixesFile = None,
    as_json: Json = False,
) -> None:
    """Locate each scan on a map."""
    import radiotread
    from radiotread.formats.writing import check_format

    check_outputs(output, inputs=[map_path, *inputs])
    radio_map = radiotread.RadioMap.load(map_path)
    if output:
        check_format(output, georeferenced=radio_map.frame is not None)
    with console.progress("Locating"):
        batches = reader.batches(inputs)
    deliver(((radiotread.locate(radio_map, scans), scans.skipped) for scans in batches), output, as_json)
