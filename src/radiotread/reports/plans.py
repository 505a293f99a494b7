"""Drawing on floor plans."""

import base64
from collections.abc import Iterable, Sequence

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.frames import Frame
from radiotread.core.venue import Floor, Plan, Venue
from radiotread.reports.floors import media_type, rings
from radiotread.reports.page import Backdrop, Spec

Plans = dict[int, Backdrop]

CELLS_ACROSS = 110  # the most that a raster has on its longer side
_MOST_POINTS, _MOST_POINTS_IN_A_CHART = 2_500, 16_000


def plans(venue: Venue, xy: Floats, floor: Ints) -> Plans:
    """A backdrop for each floor that has some of the positions, wide enough for them."""
    note = f"The axes are metres east and north of {_degrees(venue.frame)}." if venue.frame else ""
    return {level: _backdrop(venue.floor(level), xy[floor == level], note) for level in np.unique(floor).tolist()}


def thinned(wanted: Bools, notable: Bools, views: int) -> tuple[Ints, str]:
    """As many rows as one of a chart's views can draw, and a sentence that says so if some were left out.

    Up to a tenth of the room is kept for `notable` rows, so that a rare fault does not vanish from the picture.
    """
    most = min(_MOST_POINTS, _MOST_POINTS_IN_A_CHART // views + 1)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(wanted))
    kept = notable[rows] & (notable[rows].cumsum() <= most // 10)
    return rows[np.argsort(~kept, kind="stable")[:most]], f" {most:,} are drawn." * (len(rows) > most)


def dots(xy: Floats, texts: Sequence[str], **marker: object) -> Spec:
    """`texts` show on hovering."""
    return _at(xy) | {"mode": "markers", "marker": {"size": 6} | marker, "text": texts, "hoverinfo": "text"}


def lines(paths: Iterable[Floats], colour: str, width: float = 1.0) -> Spec:
    gap = np.full((1, 2), np.nan)
    joined = np.vstack([gap, *(part for path in paths for part in (path, gap))])
    return _at(joined) | {"mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "skip"}


def raster(xy: Floats, values: Floats, step_m: float, unit: str) -> Spec:
    """The mean value in each square cell that has some."""
    origin = xy.min(0)
    column, row = np.rint((xy - origin) / step_m).astype(int).T
    total, count = np.zeros((2, row.max() + 1, column.max() + 1))
    np.add.at(total, (row, column), values)
    np.add.at(count, (row, column), 1)
    mean = np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)
    cells = {"x0": origin[0], "y0": origin[1], "dx": step_m, "dy": step_m, "z": mean.round(1)}
    hover = {"hoverongaps": False, "hovertemplate": f"%{{z}} {unit}<extra></extra>"}
    return cells | hover | {"type": "heatmap", "coloraxis": "coloraxis", "opacity": 0.85}


def colour_axis(suffix: str, colours: Sequence[str], low: float, high: float) -> Spec:
    """The layout of a chart whose traces name "coloraxis", with its bar below the plan."""
    bar = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "thickness": 10, "len": 0.8}
    return {
        "coloraxis": {
            "colorscale": list(zip(np.linspace(0, 1, len(colours)), colours, strict=True)),
            "cmin": low,
            "cmax": high,
            "colorbar": bar | {"outlinewidth": 0, "ticksuffix": suffix, "showticksuffix": "last", "nticks": 5},
        }
    }


def _at(xy: Floats) -> Spec:
    x, y = xy.astype(float).round(2).T
    return {"x": x, "y": y}


def _backdrop(floor: Floor, xy: Floats, note: str) -> Backdrop:
    walkable, rooms = rings([floor.walkable]), rings(list(floor.rooms.values()))
    # A few wild labels must not shrink the building to a dot.
    low, high = np.quantile(xy, [0.01, 0.99], axis=0)
    near = xy[((xy >= 2 * low - high) & (xy <= 2 * high - low)).all(1)]
    extent = np.vstack([low, high, near, *walkable, *rooms])
    margin_m = 0.02 * np.ptp(extent, axis=0).max() + 0.5
    x_range, y_range = np.column_stack([extent.min(0) - margin_m, extent.max(0) + margin_m])
    axis = {"showgrid": not (walkable or rooms or floor.plan), "zeroline": False, "ticksuffix": " m"}
    axis |= {"exponentformat": "none", "gridcolor": "#edf0f3", "automargin": True, "ticks": ""}
    layout: Spec = {"xaxis": axis | {"range": x_range}, "yaxis": axis | {"range": y_range, "scaleanchor": "x"}}
    layout["images"] = [_image(floor.plan)] if floor.plan else []
    # As a shape it lies under rasters too, and its holes stay open.
    outline = "".join("M" + "L".join(f"{x:.2f},{y:.2f}" for x, y in ring) + "Z" for ring in walkable)
    area = {"type": "path", "path": outline, "fillcolor": "rgba(120,145,175,0.14)", "line": {"width": 0}}
    layout["shapes"] = [area | {"layer": "below", "fillrule": "evenodd"}] if walkable else []
    return Backdrop([lines(rooms, "#8794a3", 0.8) | {"showlegend": False}], layout, note)


def _degrees(frame: Frame) -> str:
    return f"latitude {frame.lat:.6f}, longitude {frame.lon:.6f}"


def _image(plan: Plan) -> Spec:
    (west, south), (east, north) = plan.corners
    source = f"data:{media_type(plan.image)};base64,{base64.b64encode(plan.image).decode()}"
    place = {"xref": "x", "yref": "y", "x": west, "y": north, "sizex": east - west, "sizey": north - south}
    return place | {"source": source, "sizing": "stretch", "layer": "below", "opacity": 0.45}
