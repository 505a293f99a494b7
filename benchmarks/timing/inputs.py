"""What the parts are given."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import datasets

from radiotread import Scans, Walk
from timing import calls
from timing.measuring import Cost, alone


@dataclass(frozen=True)
class Inputs:
    data: Path
    scratch: Path
    scale: float

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    @cached_property
    def mall(self) -> tuple[list[Walk], list[Walk]]:
        known, held_out = datasets.mall(self.data / "mall")
        return known[self._thinned], held_out[self._thinned]

    @cached_property
    def uji(self) -> tuple[Scans, Scans]:
        survey, test = datasets.uji(self.data / "uji")
        return survey[self._thinned], test[self._thinned]

    @property
    def _thinned(self) -> slice:
        return slice(None, None, max(1, round(1 / self.scale)))


def fitted(survey: Path, runs: int = 1, within_s: float = float("inf")) -> tuple[Path, Cost]:
    """The map of a stashed survey, and what fitting it costs."""
    map_path = survey.with_suffix(".radiomap")
    return map_path, alone(partial(calls.fit, survey), runs, within_s, save=map_path)


@cache
def whole_mall(inputs: Inputs) -> tuple[Path, Cost]:
    """The map of every walk, with Wi-Fi and Bluetooth."""
    known, held_out = inputs.mall
    return fitted(calls.stashed(known + held_out, inputs.scratch / "whole-mall.pickle"))
