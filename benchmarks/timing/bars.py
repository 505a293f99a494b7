"""Ratios, and whether they meet what the project has set itself."""

from typing import NamedTuple

from tables import print_head, print_row

from timing.measuring import duration


class Bar(NamedTuple):
    limit: float
    at_most: bool

    def __str__(self) -> str:
        return f"at {'most' if self.at_most else 'least'} {self.limit:g}x"

    def holds(self, ratio: float) -> bool:
        return ratio <= self.limit if self.at_most else ratio >= self.limit


def at_most(limit: float) -> Bar:
    return Bar(limit, at_most=True)


def at_least(limit: float) -> Bar:
    return Bar(limit, at_most=False)


def compared(ours_s: float, theirs_s: float, bar: Bar) -> tuple[str, float]:
    """The two times, and their ratio the way round that the bar has it."""
    ratio, sense = (ours_s / theirs_s, "long") if bar.at_most else (theirs_s / ours_s, "fast")
    return f"{duration(ours_s)} against {duration(theirs_s)}: {ratio:.2f}x as {sense}", ratio


def print_bars_head(title: str) -> None:
    print_head(title, ["Measured", "Bar", "Holds"])


def print_bar(what: str, measured: str, bar: object, holds: bool) -> None:
    print_row(what, [measured, str(bar), "yes" if holds else "**no**"])


def print_times(what: str, ours_s: float, theirs_s: float, bar: Bar, more: str = "") -> None:
    text, ratio = compared(ours_s, theirs_s, bar)
    print_bar(what, text + more, bar, bar.holds(ratio))
