"""`radiotread demo`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from radiotread.cli import console
from radiotread.cli.evaluate import show_scores
from radiotread.cli.options import Json, Seed
from radiotread.cli.outputs import check_outputs
from radiotread.core.errors import RadiotreadError

_PHONES_DB = {"phone A": 0.0, "phone B": -6.0, "phone C": 4.0}
_WALKS, _SWAPPED, _SHIFTED = 48, 0.2, 0.1
_FILES = "simulated-survey.csv", "simulated-test.csv", "simulated.radiomap", "report.html"
_STORY = (
    f"A simulated building of two floors, surveyed on {_WALKS} walks with {len(_PHONES_DB)} phones. {_SWAPPED:.0%} of "
    f"the labels are swapped and {_SHIFTED:.0%} of the walks are 10 m off. The test is on other walks."
)

log = logging.getLogger(__name__)


def demo(
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")] = Path("demo"),
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try everything on a simulated building."""
    import radiotread
    from radiotread import simulation
    from radiotread.fitting import METHODS
    from radiotread.formats.writing import long_table, write_table
    from radiotread.reports.documents import evaluation_report
    from radiotread.reports.page import write_page

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RadiotreadError(f"cannot make the folder {folder}: {error.strerror}") from None
    survey_path, test_path, map_path, report_path = paths = [folder / name for name in _FILES]
    check_outputs(*paths, inputs=[])

    console.say(_STORY)
    with console.progress("Simulating"):
        building = simulation.Building.random(floors=2, emitters_per_floor=16, seed=seed)
        survey = simulation.walked_survey(building, _WALKS, devices=_PHONES_DB, seed=seed)
        survey = simulation.swapped(simulation.shifted(survey, _SHIFTED, 10.0, seed=seed), _SWAPPED, seed=seed)
        test = simulation.walked_survey(building, 20, scan_interval_s=3.0, devices=_PHONES_DB, seed=seed + 1)
        write_table(long_table(survey), survey_path)
        write_table(long_table(test), test_path)

        survey, test, maps = radiotread.read(survey_path), radiotread.read(test_path), {}
        for method in METHODS:
            log.info("Fitting %s", method)
            maps[method] = radiotread.fit(survey, building.venue, method, seed=seed)
        evaluations = {method: radiotread.evaluate(radio_map, test) for method, radio_map in maps.items()}
        maps["default"].save(map_path)
        sections = evaluation_report(evaluations, building.venue, maps["default"])
        write_page(report_path, "Demo on simulated data", _STORY, sections)

    show_scores(evaluations, as_json, simulated=True)
    console.say(f"Open {report_path} in a browser, or try:")
    for words in (
        ("inspect", map_path),
        ("locate", map_path, test_path),
        ("fit", survey_path, "-o", folder / "my.radiomap"),
    ):
        console.say(f"  radiotread {shlex.join(map(str, words))}")
