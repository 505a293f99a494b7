"""Building a layer again, whole or in part, with the lengths and weights that its fit chose."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, codes, firsts, members, offsets_of, ranges
from radiotread.core.scans import Scans
from radiotread.mapping.training.fields import MARGIN, build
from radiotread.mapping.training.gaussian_process import STOREY_M
from radiotread.mapping.training.grid import Grid, stacked
from radiotread.mapping.training.samples import LEAST_WEIGHT, TrainingSet
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import CELLS, Tiles
from radiotread.radio_map import Layer, Samples


def rebuilt(layer: Layer, samples: Samples, wanted: Bools | None = None) -> Layer | None:
    """Over those of the wanted emitters that are of its radio and that the samples hear. None if there are none."""
    scans, weight = _counted(layer, samples, wanted)
    if not len(scans):
        return None
    grid = Grid.suiting(scans.xy, scans.floor, layer.settings["resolution_m"], layer.settings["reach_m"])
    old, new = cast(MeasurementModel, layer.model), build(TrainingSet.of(scans, weight), grid)
    return replace(layer, emitters=scans.emitters, model=replace(new, weights=old.weights, novelty=old.novelty))


def patched(layer: Layer, samples: Samples, touched: Floats) -> Layer | None:
    """With only the tiles built again that samples at some places, rows of x, y and floor, have a say in."""
    old, settings = cast(MeasurementModel, layer.model), layer.settings
    tiles, grid = old.tiles, Grid(old.tiles.xy[0, 0], old.step_m, settings["reach_m"], settings["resolution_m"])
    cells = np.column_stack([tiles.xy.reshape(-1, 2), tiles.floor.repeat(CELLS)])[tiles.exists]
    stale = np.bincount(tiles.exists // CELLS, around(cells, touched, layer), len(tiles)) > 0
    if 2 * stale.sum() > len(tiles):
        return rebuilt(layer, samples)
    places = np.column_stack([samples.corrected_xy, samples.corrected_floor])
    close = around(places, np.vstack([touched, cells[stale[tiles.exists // CELLS]]]), layer, 2)
    scans, weight = _counted(layer, samples[close], None, samples.scans.numbered_by(layer.index) >= 0)
    # The cells of the stale tiles, and those that the touched places add.
    kept, plots = cells[~stale[tiles.exists // CELLS]], []
    for rows in members(scans.floor):
        level, xy = int(scans.floor[rows[0]]), grid.cells(scans.xy[rows])
        own = np.column_stack([xy, np.full(len(xy), level)])
        free = ~_near(own, kept, grid.step_m / 2)
        free &= _near(own, cells, grid.step_m / 2) | _near(own, touched, grid.reach_m + grid.step_m)
        plots += grid.split(level, xy[free]) if free.any() else []
    if not plots:
        return rebuilt(layer, samples)
    new = build(TrainingSet.of(scans, weight), grid, plots, old.reference_dbm)
    index = {name: i for i, name in enumerate(scans.emitters.tolist())}
    number = np.array([index.get(name, -1) for name in layer.emitters.tolist()])
    outline = np.zeros((len(index), (~stale).sum()), np.float32)
    outline[number[number >= 0]] = old.outline[number >= 0][:, ~stale]
    spliced = _spliced(tiles, np.flatnonzero(~stale), number, new.tiles)
    return replace(
        layer, emitters=scans.emitters, model=replace(old, tiles=spliced, outline=np.hstack([outline, new.outline]))
    )


def around(points: Floats, places: Floats, layer: Layer, times: float = 1) -> Bools:
    """Which points are within the range of the layer's fields of some places. Both are rows of x, y and floor."""
    return _near(points, places, layer.settings["reach_m"] + times * MARGIN * layer.settings["resolution_m"], STOREY_M)


def _near(points: Floats, places: Floats, within_m: float, storey_m: float = 1e6) -> Bools:
    points, places = (stacked(own[:, :2], own[:, 2], storey_m) for own in (points, places))
    places = places[firsts(codes(*(places // (within_m / 20)).T))] if len(places) else places
    return np.isfinite(KDTree(places).query(points, distance_upper_bound=within_m)[0])


def _counted(
    layer: Layer, samples: Samples, wanted: Bools | None, elsewhere: Bools | bool = False
) -> tuple[Scans, Floats]:
    """The samples and emitters that a layer is built from. Some emitters may be known from `elsewhere`."""
    scans, counted = samples.believed, samples.weight > LEAST_WEIGHT
    hearings = np.bincount(scans.readings.emitter, counted.repeat(scans.readings.counts), len(scans.emitters))
    scans = scans.with_emitters(
        (wanted is None or wanted) & (scans.bluetooth == layer.bluetooth) & ((hearings > 1) | elsewhere)
    )
    counted &= scans.readings.counts > 0
    return (scans, samples.weight) if counted.all() else (scans[counted], samples.weight[counted])


def _spliced(old: Tiles, kept: Ints, number: Ints, new: Tiles) -> Tiles:
    """Some old tiles, with their emitters numbered anew, and then the new ones."""
    counts = np.diff(old.starts)[kept]
    rows, width = ranges(old.starts[kept], counts), max(old.energy.shape[1], new.energy.shape[1])

    def padded(table: Floats, at: int, own: Tiles) -> Floats:
        """With blank fingerprints before a column, up to the common number."""
        return np.insert(table, [at] * (width - own.energy.shape[1]), 0, 1)

    parts = [
        (
            own.floor[tile],
            own.size[tile],
            own.xy[tile],
            own.audible[tile],
            padded(own.energy[tile], own.energy.shape[1], own),
            padded(own.kernel_steps[tile], own.energy.shape[1], own),
            emitter,
            padded(own.steps[row], CELLS + own.energy.shape[1], own),
            own.scales[row],
        )
        for own, tile, row, emitter in (
            (old, kept, rows, np.append(number, -1)[old.emitter[rows]].astype(np.int32)),
            (new, np.arange(len(new)), np.arange(len(new.emitter)), new.emitter),
        )
    ]
    floor, size, xy, audible, energy, kernel, emitter, steps, scales = map(np.concatenate, zip(*parts, strict=True))
    prior, starts = np.hstack([old.prior[:, kept], new.prior]), offsets_of(np.append(counts, np.diff(new.starts)))
    return Tiles(floor, size, xy, prior, audible, energy, kernel, starts, emitter, steps, scales, new.emitter_count)
