"""Sections about a map."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiotread.core.arrays import Floats, lengths
from radiotread.core.emitters import normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.places import DEVIATIONS
from radiotread.evaluation.description import TRUSTED, describe
from radiotread.radio_map import RadioMap
from radiotread.reports.floors import measured
from radiotread.reports.page import Section, View, label
from radiotread.reports.plans import CELLS_ACROSS, Plans, colour_axis, dots, lines, raster, thinned
from radiotread.reports.tables import map_tables

_SURFACES_ON_A_FLOOR, _SURFACES = 12, 40
_MOVED_M = 1.0
_THIN_M, _REACH_M = 5.0, 10.0


def summary(radio_map: RadioMap) -> list[Section]:
    facts, floors, *surveyors = map_tables(describe(radio_map))
    text = f"A label is doubted when its reliability is under {TRUSTED}."
    who = [Section("Devices and walks", text, tables=surveyors)] if surveyors else []
    return [Section("The map", tables=[facts._replace(title=""), floors]), *who]


def reliability(radio_map: RadioMap, plans: Plans) -> Section:
    samples, views = measured(radio_map.samples), []
    scans = samples.scans
    doubted, elsewhere = samples.reliability < TRUSTED, samples.corrected_floor != scans.floor
    moved = (lengths(samples.corrected_xy - scans.xy) > _MOVED_M) & ~elsewhere
    for level, plan in plans.items():
        if not (here := scans.floor == level).any():
            continue
        rows, thinning = thinned(here, doubted, 2 * len(plans))
        rows = rows[np.argsort(-samples.reliability[rows])]
        texts = [
            f"{label(scans.scan_id[i])}<br>reliability {samples.reliability[i]:.2f}"
            + f"<br>moved to floor {samples.corrected_floor[i]}" * int(elsewhere[i])
            for i in rows
        ]
        marker = {"color": samples.reliability[rows].round(2), "coloraxis": "coloraxis", "size": 5}
        corrections = np.stack([scans.xy, samples.corrected_xy], 1)[rows[moved[rows]]]
        caption = (
            f"{here.sum():,} samples: {(here & doubted).sum():,} doubted, {(here & moved).sum():,} moved over "
            f"{_MOVED_M:g} m, {(here & elsewhere).sum():,} moved to another floor.{thinning}"
        )
        given = [lines(corrections, "rgba(200,68,60,0.22)"), dots(scans.xy[rows], texts, **marker)]
        corrected = [dots(np.where(elsewhere[rows, None], np.nan, samples.corrected_xy[rows]), texts, **marker)]
        for name, traces in (("as given", given), ("as corrected", corrected)):
            views.append(View(traces, {"Floor": str(level), "Labels": name}, plan, caption))
    text = "The chance that each label is right, with a line to its correction."
    layout = colour_axis("", ["#c8322b", "#f2b134", "#2c7fb8"], 0, 1)
    return Section("Samples by reliability", text, views, layout)


def placed(radio_map: RadioMap, plans: Plans) -> list[Section]:
    """Nothing for a map that was surveyed throughout."""
    if not radio_map.leeway:
        return []
    samples, marks, views = measured(radio_map.samples), radio_map.to_mark, []
    xy, floor = samples.corrected_xy, samples.corrected_floor
    deviation_m = radio_map.leeway.at(xy, floor) / DEVIATIONS
    for level, plan in plans.items():
        rows, thinning = thinned(floor == level, np.zeros(len(floor), bool), len(plans))
        marker = {"color": deviation_m[rows].round(1), "coloraxis": "coloraxis", "size": 5}
        here = marks[marks[:, 2] == level]
        traces = [
            dots(xy[rows], [f"±{metres:.1f} m" for metres in deviation_m[rows]], **marker),
            dots(here[:, :2], ["Mark a place here"] * len(here), color="#c8322b", size=16, symbol="x"),
        ]
        views.append(View(traces, {"Floor": str(level)}, plan, thinning.strip()))
    text = "How far each sample's place is in doubt. A cross shows where one more marked place would help most."
    layout = colour_axis(" m", ["#2c7fb8", "#f2b134"], 0, max(float(deviation_m.max()), 1))
    return [Section("Where the map placed itself", text, views, layout)]


def surfaces(radio_map: RadioMap, plans: Plans, emitters: Sequence[str] = ()) -> Section:
    """Of `emitters`, or else of the loudest few on each floor."""
    layer_of = {name: layer for layer in radio_map.layers for name in layer.index}
    if unknown := [name for name in emitters if normalised(name) not in layer_of]:
        raise RadiotreadError(f"the emitter {unknown[0]!r} is not on the map")
    views, most = [], np.clip(_SURFACES // len(plans), 1, _SURFACES_ON_A_FLOOR)
    for level, plan in plans.items():
        loudest = [name for name in _by_loudness(radio_map, level) if name in layer_of][:most]
        for name in list(map(normalised, emitters)) or loudest:
            xy, floor, dbm = layer_of[name].model.surface(layer_of[name].index[name])
            if (here := floor == level).any():
                traces = [raster(xy[here], dbm[here], _step_m(xy[here]), "dBm")]
                views.append(View(traces, {"Floor": str(level), "Emitter": name}, plan))
    loud = f"a floor's {most} loudest emitters. The option --emitter draws any of the map's {len(layer_of):,}"
    text = f"What the map expects from {'each chosen emitter' if emitters else loud}."
    layout = colour_axis(" dBm", ["#f7fbd9", "#a5dbb7", "#41b6c4", "#2262aa", "#3b1a6e"], -95, -40)
    return Section("Signal surfaces", text, views, layout)


def coverage(radio_map: RadioMap, plans: Plans) -> Section:
    samples, views = measured(radio_map.samples), []
    for level, plan in plans.items():
        xy = samples.corrected_xy[(samples.corrected_floor == level) & (samples.reliability >= TRUSTED)]
        if not len(xy):
            continue
        walkable = radio_map.venue.floor(level).walkable
        area = walkable or _surveyed_area(xy)
        low, high = shapely.bounds(area).reshape(2, 2)
        step_m = max(0.25, (high - low).max() / CELLS_ACROSS)
        cells = np.mgrid[low[0] : high[0] : step_m, low[1] : high[1] : step_m].reshape(2, -1).T + step_m / 2
        if len(cells := cells[shapely.intersects_xy(area, cells)]):
            distance_m = np.asarray(KDTree(xy).query(cells)[0])
            share, kind = np.mean(distance_m > _THIN_M), "walkable area" if walkable else "area between samples"
            caption = f"{share:.0%} of the {kind} is over {_THIN_M:g} m from a reliable sample."
            traces = [raster(cells, distance_m, step_m, "m")]
            views.append(View(traces, {"Floor": str(level)}, plan, caption))
    text = "The distance to the nearest reliable sample. Survey the dark places next."
    layout = colour_axis(" m", ["#d9efe3", "#fdd870", "#f08a3c", "#c8322b", "#67102f"], 0, _REACH_M)
    return Section("Where coverage is thin", text, views, layout)


def _surveyed_area(xy: Floats) -> shapely.Geometry:
    """The samples and the gaps between them, but not their surroundings, which may be outdoors."""
    reach = shapely.union_all(shapely.buffer(shapely.points(np.unique(xy.round(), axis=0)), _REACH_M + 2, quad_segs=3))
    return shapely.buffer(reach, -_REACH_M)


def _by_loudness(radio_map: RadioMap, level: int) -> list[str]:
    """The emitters heard on a floor. Squaring favours those on it over those heard faintly everywhere."""
    scans = radio_map.samples.scans
    readings = scans.readings[radio_map.samples.corrected_floor == level]
    loudness = np.bincount(readings.emitter, (readings.rss_dbm + 100).clip(1) ** 2, len(scans.emitters))
    return list(scans.emitters[np.argsort(-loudness)[: np.count_nonzero(loudness)]])


def _step_m(xy: Floats) -> float:
    """A whole number of the points' own spacings, so that a grid shows no stripes."""
    spots = np.unique(xy, axis=0)
    spacing_m = max(0.1, np.median(KDTree(spots).query(spots, [2])[0])) if len(spots) > 1 else 1.0
    return float(spacing_m * max(1, np.ceil(np.ptp(spots, axis=0).max() / CELLS_ACROSS / spacing_m)))
