"""Checking where results will go before the work starts, and sending them there."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING

from radiotread.cli import console
from radiotread.core.errors import RadiotreadError

if TYPE_CHECKING:
    import polars as pl

    from radiotread.core.fixes import Fixes
    from radiotread.core.scans import Scans
    from radiotread.core.walk import Walk
    from radiotread.evaluation import Evaluation

_NEVER_READ = (".radiomap", ".html")  # so these can be written again inside an input folder


def check_outputs(*outputs: Path | None, inputs: Sequence[Path | None]) -> None:
    """Refuse what cannot be written, or would replace an input or another output."""
    taken = set()
    for path in filter(None, outputs):
        target = path.resolve()
        if problem := "it is given for two outputs" if target in taken else _problem(target, inputs):
            raise RadiotreadError(f"cannot write {path}: {problem}")
        taken.add(target)


def check_report(path: Path | None, inputs: Sequence[Path | None]) -> None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise RadiotreadError(f"cannot write {path}: a report's name ends with .html")
    check_outputs(path, inputs=inputs)


def deliver(batches: Iterable[tuple["Fixes", dict[str, int]]], output: Path | None, as_json: bool) -> None:
    """Send fixes to a file or to stdout as they come, and account for what was left out of each batch or has no fix."""
    from radiotread.formats.writing import csv_text, json_array, write_tables

    sizes, missing, skipped = list[int](), Counter[str](), Counter[str]()

    def counted(fixes: "Fixes", left_out: dict[str, int]) -> "pl.DataFrame":
        sizes.append(len(fixes))
        missing.update(fixes.reason[~fixes.found].tolist())
        skipped.update(left_out)
        return fixes.to_polars()

    tables = starmap(counted, batches)
    if output:
        with console.progress(f"Writing {output}"):
            write_tables(tables, output)
    elif as_json:
        console.print_text(chain(json_array(table.to_dicts() for table in tables), "\n"))
    else:
        console.print_text(csv_text(tables))
    rows, found = sum(sizes), sum(sizes) - missing.total()
    if output and as_json:
        summary = {"output": str(output), "rows": rows, "fixes": found}
        console.print_json(summary | {"no_fix": missing, "left_out": skipped})
    console.say_left_out(skipped)
    for reason, count in missing.most_common():
        console.say(f"No fix: {count:,} x {reason}")
    console.say(f"Located {found:,} of {rows:,}" + (f" and wrote {output}" if output else ""))


def skipped_in(data: Sequence["Scans | Walk"]) -> dict[str, int]:
    from radiotread.core.walk import Walk

    batches = (part.scans if isinstance(part, Walk) else part for part in data)
    return dict(sum((Counter(scans.skipped) for scans in batches), Counter[str]()))


def scores_json(evaluations: Mapping[str, "Evaluation"]) -> dict[str, object]:
    return {name: evaluation.scores._asdict() for name, evaluation in evaluations.items()}


def _problem(target: Path, inputs: Sequence[Path | None]) -> str | None:
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    if not os.access(target.parent, os.W_OK):
        return "its folder is not writable"
    if not target.exists():
        return None
    if not target.is_file():
        return "it is not a regular file"
    for source in filter(Path.exists, filter(None, inputs)):
        if target.samefile(source):
            return "it is one of the inputs; choose another name"
        if source.resolve() in target.parents and target.suffix.lower() not in _NEVER_READ:
            return f"it is in the input folder {source}; remove it or write elsewhere"
    return None
