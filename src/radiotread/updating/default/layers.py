"""Building a layer again from samples, with the settings that its fit chose."""

from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, codes
from radiotread.fitting.default.evidence import LEAST_WEIGHT, Evidence, Settings
from radiotread.fitting.default.gains import without_gains
from radiotread.fitting.default.grid import Grid
from radiotread.fitting.default.kriging import build
from radiotread.radio_map import Layer, Samples


def rebuilt(layer: Layer, samples: Samples, wanted: Bools) -> Layer | None:
    """Over those of the wanted emitters that are of its radio and that the samples hear. None if there are none."""
    scans, counted = samples.scans, samples.weight > LEAST_WEIGHT
    hearings = np.bincount(scans.readings.emitter, counted[scans.readings.row], len(scans.emitters))
    scans = scans.with_emitters(wanted & (scans.bluetooth == layer.bluetooth) & (hearings > 1))
    if not len(rows := np.flatnonzero(counted & (scans.readings.counts > 0))):
        return None
    evidence = Evidence(
        scans.readings, len(scans.emitters), samples.corrected_xy, samples.corrected_floor, samples.weight
    )[rows]
    grid = Grid.suiting(evidence.xy, evidence.floor)
    model = build(without_gains(evidence, codes(scans.device[rows])), grid, Settings.from_flat(layer.settings))
    return replace(layer, emitters=scans.emitters, model=model)
