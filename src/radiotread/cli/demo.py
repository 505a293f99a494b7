"""`radiotread demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from radiotread.cli import console
from radiotread.cli.options import Json, Seed
from radiotread.cli.outputs import check_outputs, scores_json
from radiotread.core.errors import RadiotreadError
from radiotread.reports.tables import scores_table
from radiotread.reports.update_tables import report_json, update_tables


def demo(
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")] = Path("demo"),
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try everything on a simulated building."""
    from radiotread.cli import story
    from radiotread.reports.documents import story_report
    from radiotread.reports.page import write_page

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RadiotreadError(f"cannot make the folder {folder}: {error.strerror}") from None
    files, page = story.Files.within(folder), folder / "report.html"
    check_outputs(*files, page, inputs=[])

    with console.progress("Simulating"):
        told = story.played(files, seed)
        sections = story_report(
            told.radio_map, told.located, told.tracked, told.report, told.checked, told.seeded, told.unsurveyed
        )
        write_page(page, "Demo on simulated data", " ".join(story.CHAPTERS), sections)

    if as_json:
        scores = {"scores": told.located, "tracks": told.tracked, "check": told.checked, "unsurveyed": told.unsurveyed}
        result = {name: scores_json(evaluations) for name, evaluations in scores.items()}
        console.print_json(result | {"update": report_json(told.report), "simulated": True})
    else:
        chapters = (
            [scores_table(told.located, "Error of single scans in metres (simulated)")],
            [scores_table(told.tracked, "Error of tracks in metres (simulated)")],
            [update_tables(told.report)[0], scores_table(told.checked, "Error in metres (simulated)", "Map")],
            [scores_table(told.unsurveyed, "Error with no survey, in metres (simulated)", "Map")],
        )
        for text, tables in zip(story.CHAPTERS, chapters, strict=True):
            print(text, end="\n\n")
            console.print_tables(*(table._replace(footnote="") for table in tables))
    console.say(f"Open {page} in a browser, or try:")
    for words in (
        ("inspect", files.radio_map),
        ("locate", files.radio_map, files.test),
        ("track", files.radio_map, files.test),
        ("update", files.radio_map, files.crowd, "--dry-run", "--check", files.later_test),
        ("fit", files.survey, "-o", folder / "my.radiomap"),
    ):
        console.say(f"  radiotread {shlex.join(map(str, words))}")
