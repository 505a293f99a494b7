"""Building a layer again from samples, with the lengths and weights that its fit chose."""

from dataclasses import replace
from typing import cast

import numpy as np

from radiotread.core.arrays import Bools
from radiotread.mapping.training.fields import build
from radiotread.mapping.training.grid import Grid
from radiotread.mapping.training.samples import LEAST_WEIGHT, TrainingSet
from radiotread.measurement.model import MeasurementModel
from radiotread.radio_map import Layer, Samples


def rebuilt(layer: Layer, samples: Samples, wanted: Bools) -> Layer | None:
    """Over those of the wanted emitters that are of its radio and that the samples hear. None if there are none."""
    scans, counted = samples.scans, samples.weight > LEAST_WEIGHT
    hearings = np.bincount(scans.readings.emitter, counted[scans.readings.row], len(scans.emitters))
    scans = scans.with_emitters(wanted & (scans.bluetooth == layer.bluetooth) & (hearings > 1))
    if not len(rows := np.flatnonzero(counted & (scans.readings.counts > 0))):
        return None
    believed = replace(scans, xy=samples.corrected_xy, floor=samples.corrected_floor)[rows]
    grid = Grid.suiting(believed.xy, believed.floor, layer.settings["resolution_m"], layer.settings["reach_m"])
    old, new = cast(MeasurementModel, layer.model), build(TrainingSet.of(believed, samples.weight[rows]), grid)
    return replace(layer, emitters=scans.emitters, model=replace(new, weights=old.weights, novelty=old.novelty))
