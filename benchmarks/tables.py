"""Markdown tables, and errors as their cells."""

from collections.abc import Collection, Iterable

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.model import FLOOR_PENALTY_M
from radiotread.evaluation import Evaluation


def summary(error: Floats) -> str:
    figures = " / ".join(f"{metres:.2f}" for metres in (np.nanmean(error), *np.nanquantile(error, [0.5, 0.9])))
    unfixed = np.isnan(error).sum()
    return f"{figures} ({unfixed} without a fix)" if unfixed else figures


def errors_m(found: Evaluation) -> Floats:
    return found.error_m + FLOOR_PENALTY_M * np.abs(found.fixes.floor - found.truth.floor)


def error_cell(found: Evaluation) -> str:
    """The mean error, the share inside the radius, and the share without a fix if it shows."""
    scores = found.scores
    unfixed = f", {scores.no_fix:.0%} no fix" * (scores.no_fix >= 0.005)
    return f"{np.nanmean(errors_m(found)):.2f} ({scores.radius_coverage or 0:.0%}{unfixed})"


def print_head(head: str, columns: Collection[str]) -> None:
    print()
    print_row(head, columns)
    print_row("---", ["---"] * len(columns))


def print_row(head: str, cells: Iterable[str]) -> None:
    print("|", " | ".join([head, *cells]), "|", flush=True)
