"""Errors as rows of a Markdown table."""

from collections.abc import Iterable

import numpy as np

from radiotread.core.arrays import Floats


def summary(error: Floats) -> str:
    figures = " / ".join(f"{metres:.2f}" for metres in (np.nanmean(error), *np.nanquantile(error, [0.5, 0.9])))
    unfixed = np.isnan(error).sum()
    return f"{figures} ({unfixed} without a fix)" if unfixed else figures


def print_row(head: str, cells: Iterable[str]) -> None:
    print("|", " | ".join([head, *cells]), "|", flush=True)
