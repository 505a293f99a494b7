"""What must hold of each part of a stored map, so that using it cannot fail or take memory out of all proportion."""

from collections.abc import Iterator
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np
import shapely

from radiotread.core.arrays import Floats, Ints
from radiotread.core.model import Model
from radiotread.measurement.tiles import CELLS

_LARGEST = 1e15
_FLOORS = 10_000
_SITE_M = 100_000.0
_SURFACE_VALUES = 50_000_000  # square metres times emitters, of one subarea
_SUBAREAS_M2 = 2e7
_SPANNED_M2 = 2e10  # the bounds of a map, times its floors
_LONGEST_NAME = 10_000
_KINDS = {"float": "fd", "nan": "fd", "int": "ilq", "floor": "ilq", "hash": "LQ", "bool": "?", "text": "O"}

# Each array's kind and shape. A word stands for a length that is the same throughout its part.
_ARRAYS = {
    "Gait": "corners float corners 3",
    "Layer": "emitters text n",
    "Leeway": "origin float 2, keys int n, metres float n",
    "MeasurementModel": "outline float emitters tiles, novelty float 8",
    "Memory": "digests hash n",
    "Neighbours": "xy float n 2, floor floor n",
    "Places": "origin float 2, keys int n, numbers int n, names text names",
    "Plan": "corners float 2 2",
    "Polynomials": "box float 2 2, coefficients float p q n",
    "Pool": "point int n, waiting bool n",
    "Readings": "offsets int ends, emitter int n, rss_dbm float n, age_ms float n",
    "RoomModel": "room int tiles CELLS",
    "Samples": "reliability float n, corrected_xy nan n 2, corrected_floor floor n, weight float n, surveyed bool n",
    "Scans": "emitters text e, bluetooth bool e, scan_id text n, time_ms nan n, device text n, walk_id text n, "
    "xy nan n 2, floor floor n, room text n, building text n",
    "Subarea": "emitters int n, fingerprint_dbm float n, weight float n",
    "Surfaces": "emitters int n, weight float n",
    "Tiles": "floor floor n, size int n, xy float n CELLS 2, prior float 2 n CELLS, audible float n CELLS, "
    "energy float n f, kernel float n f CELLS, starts int ends, emitter int rows, table float rows columns",
}


def check(part: Any) -> None:
    """Raise ValueError for an unsound part, given that the parts within it are sound."""
    name, lengths = type(part).__name__, {"2": 2, "3": 3, "8": 8, "CELLS": CELLS}
    for field, hint in type(part).__annotations__.items():
        if not _is_a(getattr(part, field), hint):
            raise ValueError(f"{name}.{field} has the wrong type, or is out of range")
    for field, kind, *shape in map(str.split, _ARRAYS[name].split(",") if name in _ARRAYS else ()):
        array = getattr(part, field)
        if array.ndim != len(shape) or array.shape != tuple(map(lengths.setdefault, shape, array.shape)):
            raise ValueError(f"{name}.{field} has the wrong shape")
        if not _holds(array, kind):
            raise ValueError(f"{name}.{field} has the wrong type, or is out of range")
    if not all(_rules(part)):
        raise ValueError(f"the contents of a {name} are out of range, or do not fit together")


def _is_a(value: Any, hint: Any) -> bool:
    if hint is float or hint is int:
        return isinstance(value, hint | int) and abs(value) < _LARGEST
    if hint is Model:
        return hasattr(value, "estimate")
    origin, within = get_origin(hint) or hint, get_args(hint)
    if origin is UnionType:
        return any(_is_a(value, option) for option in within)
    if origin is tuple or origin is dict:
        items = value.values() if isinstance(value, dict) else value
        return type(value) is origin and all(_is_a(item, within[origin is dict]) for item in items)
    return isinstance(value, origin if isinstance(origin, type) else np.ndarray)


def _holds(array: Any, kind: str) -> bool:
    if array.dtype.char not in _KINDS[kind] or not array.dtype.isnative:
        return False
    if kind == "nan":
        return not np.isinf(array).any()
    most = {"float": _LARGEST, "floor": _FLOORS}.get(kind)
    return most is None or _within(array, -most, most)


def _within(values: Floats, low: float, high: float) -> bool:
    return not values.size or bool(low <= values.min() and values.max() <= high)


def _indexes(numbers: Ints, size: int) -> bool:
    return _within(numbers, 0, size - 1)


def _rules(part: Any) -> Iterator[Any]:
    """Each may rely on those before it."""
    match type(part).__name__:
        case "Readings":
            yield part.offsets[0] == 0 and part.offsets[-1] == len(part.emitter)
            yield (part.offsets[1:] >= part.offsets[:-1]).all()
            yield _within(part.rss_dbm, -300, 100) and _within(part.age_ms, 0, _LARGEST)
        case "Scans":
            yield len(part.readings) == len(part.xy) and _indexes(part.readings.emitter, len(part.emitters))
            yield len(set(part.emitters.tolist())) == len(part.emitters)
        case "Samples":
            yield len(part.scans) == len(part.weight) > 0
            yield _within(part.reliability, 0, 1.001) and _within(part.weight, 0, 1e6) and part.weight.any()
        case "Places":
            yield _indexes(part.numbers, len(part.names)) and (len(part.keys) or part.names[0] == "")
            yield max(map(len, part.names)) <= _LONGEST_NAME
        case "Leeway":
            yield len(part.keys) and _within(part.metres, 0, _SITE_M)
        case "Frame":
            yield abs(part.lat) <= 90 and abs(part.lon) <= 360
        case "Floor":
            yield abs(part.level) <= _FLOORS
            yield all(xy.shape == (2,) and _holds(xy, "float") for xy in part.anchors.values())
            yield _holds(shapely.get_coordinates([part.walkable, *part.rooms.values()]), "float")
        case "Gait":
            yield 0 < part.metres_per_size < 100 and 0 <= part.scale_spread < 10 and 0 <= part.north_spread < 10
        case "Calibration":
            yield _within(np.array([part.scale, part.base_m, part.typical_error_m]), 0, _SITE_M)
            yield 1e-9 < part.overconfidence < 1e9 and 0 <= part.off_map_m <= _SITE_M and 0 < part.floor_sharpness < 100
        case "Weights":
            yield _within(np.array(part), 1e-3, 1e4)
        case "Tiles":
            yield len(part.starts) == len(part) + 1 > 1 and part.table.shape[1] == part.energy.shape[1] + 4 * CELLS
            yield part.starts[0] == 0 and part.starts[-1] == len(part.emitter) and (np.diff(part.starts) > 0).all()
            yield _within(part.size, 1, CELLS) and _within(part.emitter, -1, part.emitter_count - 1)
            yield all(_within(values, 0, 1e9) for values in (part.audible, part.energy, part.kernel))
        case "MeasurementModel":
            yield part.outline.shape == (part.tiles.emitter_count, len(part.tiles)) and _within(part.outline, 0, 1e6)
            yield 0.01 <= part.step_m <= _SITE_M and -300 < part.reference_dbm < 100
        case "Neighbours":
            yield len(part.fingerprints) == len(part.xy) > 0 and 0 < part.count <= 100
            yield _indexes(part.fingerprints.emitter, part.emitter_count) and -300 < part.unheard_dbm < 0
        case "RoomModel":
            yield len(part.room) == len(part.cells.tiles) and _indexes(part.room, part.room_count + 1)
        case "Polynomials":
            yield (part.box[1] > part.box[0]).all() and _within(np.array(part.coefficients.shape[:2]), 1, 10)
        case "Surfaces":
            yield len(part.emitters) == part.polynomials.coefficients.shape[2] > 0 and abs(part.floor) <= _FLOORS
            yield (np.diff(part.emitters) > 0).all()
            yield _bounds_m2(part.shape) * (len(part.emitters) + 10) <= _SURFACE_VALUES
        case "Subareas":
            yield part.parts and all(_indexes(own.emitters, part.emitter_count) for own in part.parts)
            yield all(_suits(own.inside, part.emitter_count) for own in part.parts)
            yield sum(_bounds_m2(own.inside.shape) for own in part.parts if hasattr(own.inside, "shape")) < _SUBAREAS_M2
        case "Layer":
            yield len(set(part.emitters.tolist())) == len(part.emitters) > 0 and _suits(part.model, len(part.emitters))
            if hasattr(part.model, "tiles"):  # an update builds the model again from these
                resolution_m, reach_m = part.settings["resolution_m"], part.settings["reach_m"]
                yield 0.1 <= resolution_m <= _SITE_M and resolution_m / 2 <= reach_m <= 3 * resolution_m
                yield part.model.step_m >= resolution_m / 10 and 0 <= part.settings["trodden_share"] <= 1
        case "Pool":
            yield len(part.fingerprints) == len(part.point)
        case "RadioMap":
            yield from _map_rules(part)


def _bounds_m2(shape: shapely.Geometry) -> float:
    west, south, east, north = shapely.bounds(shape)
    return float((east - west + 1) * (north - south + 1))


def _suits(model: Any, emitters: int) -> bool:
    if hasattr(model, "emitters"):
        return _indexes(model.emitters, emitters)
    model = getattr(model, "cells", model)
    return bool(emitters == getattr(model, "tiles", model).emitter_count)


def _map_rules(radio_map: Any) -> Iterator[Any]:
    layers, samples, memory = radio_map.layers, radio_map.samples, radio_map.memory
    models = [layer.model for layer in layers]
    yield len({layer.bluetooth for layer in layers}) == len(layers) and len(set(map(type, models))) == 1
    yield all(set(samples.scans.emitters.tolist()).issuperset(layer.emitters.tolist()) for layer in layers)
    yield len(radio_map.buildings.keys) or len(radio_map.buildings.names) == 1
    if radio_map.method == "rooms" or hasattr(models[0], "room_count"):
        yield radio_map.method == "rooms" and all(m.room_count == len(radio_map.rooms.names) - 1 for m in models)
        yield models[0].room_count <= len(samples.scans)
        return
    yield len(radio_map.rooms.keys) or len(radio_map.rooms.names) == 1
    tiles = [model.tiles for model in models if hasattr(model, "tiles")]
    cells = [part.xy.reshape(-1, 2) for part in (*tiles, *models) if hasattr(part, "xy")]
    xy = np.concatenate([samples.corrected_xy, samples.scans.xy, radio_map.rooms.origin[None], *cells])
    sides_m = np.array([np.ptp(axis) for axis in xy.T])
    yield sides_m.max() <= _SITE_M and sides_m.prod() * len({n for own in tiles for n in own.floor}) <= _SPANNED_M2
    if type(memory).__name__ == "Pools":
        yield memory.spacing_m > 0
        for pool, model in zip(memory.layers, models, strict=True):
            yield _indexes(pool.point, len(model.xy)) and _indexes(pool.fingerprints.emitter, model.emitter_count)
