"""Time and peak memory, as Markdown tables. It needs Linux, and should have the machine to itself.

    uv run --group benchmarks benchmarks/speed.py DATA [PART...]

features  Every feature through the library, the command line and HTTP, on two simulated venues
peers     Against scikit-learn, faiss and other baselines
sizing    What one venue of a mall's size costs a server
placing   Maps from a few marks, and updates from long walks
tracking  `/track` under many live devices, against the library's tracker
growth    A simulated campus of a million scans, against a tenth of it

Without a part, all of them run. DATA is a folder that holds the sets `mall` and `uji`, which three parts need.
"""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("features", "peers", "sizing", "placing", "tracking", "growth")


def main() -> None:
    # Each measured process imports this file again, so the heavy imports wait until here.
    from timing.inputs import Inputs

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--scale", type=float, default=1, help="shrink the inputs by this factor, for a trial")
    parser.add_argument("--scratch", type=Path, metavar="DIR", help="keep files here, to simulate a campus only once")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}: choose from {', '.join(PARTS)}")
    print(f"On {len(os.sched_getaffinity(0))} cores, at scale {arguments.scale:g}.")
    with tempfile.TemporaryDirectory() as temporary:
        inputs = Inputs(arguments.data, arguments.scratch or Path(temporary), arguments.scale)
        inputs.scratch.mkdir(parents=True, exist_ok=True)
        for part in arguments.parts or PARTS:
            import_module(f"timing.{part}").run(inputs)


if __name__ == "__main__":
    main()
