"""Positions and floors, as surveys write them."""

import re
import shlex
from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Floats, Ints, lengths
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame
from radiotread.formats.cleaning import coded
from radiotread.formats.context import Context
from radiotread.formats.tables.cells import BLANKS
from radiotread.formats.tables.columns import advice, key
from radiotread.formats.tables.table import Table

ROLES = ("x_m", "y_m", "z_m", "lat", "lon", "floor")
_GROUND = r"g|gf|g/f|eg|ground( ?floor)?"
_SERIES = ("given", "g", "lg", "b", "f")  # of floors' names, the surest first
_SITE_DEGREES = 0.05  # about 5 km: no site is wider in degrees, and none is so small in metres
_SAMPLE = 1000
_EARTH_M = 4.1e7
_LOWEST_STOREY_M = 2.0


@dataclass(frozen=True, eq=False)
class Labels:
    xy: Floats
    floor: Ints
    frame: Frame | None


def labels(table: Table) -> Labels:
    """Each row's place. One that is only partly there is counted and left out."""
    xy, frame = _positions(table)
    floor = _floors(table)
    no_floor = np.isnan(floor) & ~np.isnan(xy[:, 0])
    if not (np.isnan(floor) & np.isnan(xy[:, 0])).all():
        table.context.choose("whether labels have floors", ("floor" in table, np.isnan(floor).all()))
    if not np.isnan(floor).all():
        table.context.skip("label without a floor", no_floor.sum())
        xy[no_floor] = np.nan
    return Labels(xy, np.nan_to_num(floor).astype(np.int64), frame)


def level(name: str, context: Context) -> int:
    """The ground floor is 0, and is also written G, F1 or 1F. The one below is -1, B1, 1B, LG or LG1."""
    text = name.strip().lower().replace("\u2212", "-")
    given = {str(key).strip().lower(): value for key, value in (context.options.get("floor_names") or {}).items()}
    if name.strip().lower() in given:
        series, number = "given", given[name.strip().lower()]
        if not isinstance(number, int | np.integer):
            raise RadiotreadError(f"the floor {number!r} that is given for {name!r} is no whole number")
    elif found := re.fullmatch(r"(?:floor|level|l)? ?([+-]?\d{1,3})(?:[.,]0*)?", text):
        return int(found[1])
    elif re.fullmatch(_GROUND, text):
        series, number = "g", 0
    elif found := re.fullmatch(r"lg ?([1-9])?f?", text):
        series, number = "lg", -int(found[1] or 1)
    elif found := re.fullmatch(r"([bf]) ?([1-9]\d{0,2})f?|([1-9]\d{0,2})[ /]?([bf])", text):
        series, number = ("b", -int(found[2] or found[3])) if "b" in text else ("f", int(found[2] or found[3]) - 1)
    else:
        raise RadiotreadError(f"cannot tell which floor {name!r} is: {_numbering(name)}, with 0 for the ground")
    # A building that has both G and 1F, or LG1 and B1, means two floors by them.
    other = context.floors.setdefault(number, (series, name))
    if other[0] != series:
        (_, sure), (_, unsure) = sorted([other, (series, name)], key=lambda floor: _SERIES.index(floor[0]))
        raise RadiotreadError(f"floors {sure!r} and {unsure!r} would both be {number}: {_numbering(unsure)}")
    return int(number)


def _numbering(floor: str) -> str:
    return f"set floor_names to {shlex.quote(floor.strip() + '=N')}"


def from_degrees(lat: Floats, lon: Floats) -> tuple[Floats, Frame | None]:
    """Metres, and their frame. NaN for what is not on Earth, and for the 0, 0 that apps write when they do not know."""
    known = (np.abs(lat) <= 90) & (np.abs(lon) <= 360) & ((lat != 0) | (lon != 0))
    if not known.any():
        return np.full((len(lat), 2), np.nan), None
    frame = Frame.around(lat[known], lon[known])
    return frame.to_metres(np.where(known, lat, np.nan), np.where(known, lon, np.nan)), frame


def _positions(table: Table) -> tuple[Floats, Frame | None]:
    context, told = table.context, {key(header) for header in table.context.columns.values()}
    pairs = [pair for pair in (("x_m", "y_m"), ("lon", "lat")) if pair[0] in table or pair[1] in table]
    pairs = [pair for pair in pairs if table.filled(pair[0]).any() or table.filled(pair[1]).any()]
    if not pairs:
        context.note("positions", "none")
        return np.full((len(table), 2), np.nan), None
    pair = next((pair for pair in pairs if key(table.headers.get(pair[0], "?")) in told), pairs[0])
    if missing := [role for role in pair if role not in table]:
        raise RadiotreadError(f"positions lack a column for {missing[0]}: {advice(missing[0])}")
    east, north = (table.headers[role] for role in pair)
    xy, frame = np.column_stack([table.numbers(role) for role in pair]).astype(float), None
    xy[~(np.abs(xy) < 1e15).all(1)] = np.nan
    if _in_degrees(xy, pair[0] == "lon", key(east) in told, east, north):
        xy, frame = from_degrees(xy[:, 1], xy[:, 0])
    context.note("positions", f"{east} and {north}, in {'degrees' if frame else 'metres'}")
    context.choose("the columns or the unit of positions", (pair, frame is None))
    written = table.filled(pair[0]) | table.filled(pair[1])
    context.skip("label that is not a position", (written & np.isnan(xy[:, 0])).sum())
    return xy, frame


def _in_degrees(xy: Floats, named_degrees: bool, told: bool, east: str, north: str) -> bool:
    known = xy[~np.isnan(xy[:, 0]) & xy.any(1)]
    points = np.unique(known[:: len(known) // _SAMPLE + 1], axis=0)
    if not len(points):
        return named_degrees
    middle = np.quantile(points, 0.5, axis=0, method="lower")
    spread = np.quantile(lengths(points - middle), 0.75)
    size = np.abs(middle).max()
    if size > _EARTH_M:
        raise RadiotreadError(f"{size:.15g} in {east!r} or {north!r} is neither metres nor degrees: is its point lost?")
    if not named_degrees:
        if not told and 1 < size <= 180 and 0 < spread < _SITE_DEGREES and (points.round(3) != points).any():
            raise RadiotreadError(
                f"{east!r} and {north!r} look like degrees: {advice(f'lon={east}', f'lat={north}')}, "
                f"or if they are metres {advice(f'x_m={east}', f'y_m={north}')}"
            )
        return False
    if size > 360 and not told:  # UJIIndoorLoc's LONGITUDE and LATITUDE are projected
        return False
    if abs(middle[1]) > 90 or spread > 10 * _SITE_DEGREES:
        raise RadiotreadError(
            f"{east!r} and {north!r} are not the longitude and latitude of one site: "
            f"if they are swapped {advice(f'lon={north}', f'lat={east}')}, "
            f"or if they are metres {advice(f'x_m={east}', f'y_m={north}')}"
        )
    return True


def _floors(table: Table) -> Floats:
    if "floor" not in table:
        return _storeys(table.numbers("z_m"), table.context) if "z_m" in table else np.zeros(len(table))
    code, written = coded(table.cells["floor"])
    written = [name.strip() for name in written]
    levels = {name: level(name, table.context) for name in sorted(written) if name.lower() not in BLANKS}
    spelt = [name if name == str(n) else f"{name} as {n}" for name, n in sorted(levels.items(), key=lambda x: x[1])]
    table.context.note("floors", ", ".join(spelt) or "none")
    return np.array([levels.get(name, np.nan) for name in written], float)[code]


def _storeys(z_m: Floats, context: Context) -> Floats:
    """Floors from heights: those of the floors themselves, or any when the storey's height is given."""
    z_m = np.where(np.abs(z_m) < 1e4, z_m, np.nan)
    heights, step = np.unique(z_m[~np.isnan(z_m)]), context.options.get("floor_height_m")
    if step is not None and not step >= 1:
        raise RadiotreadError(f"floor_height_m is {step}: set floor_height_m to METRES, the height of a storey")
    if step is None:
        context.choose("their heights, which need the floor_height_m option", heights.tobytes())
        if not len(heights) or np.ptp(heights) < _LOWEST_STOREY_M:
            context.note("floors", "one, as the heights hardly differ")
            return np.zeros(len(z_m))
        step = float(np.diff(heights).min())
        if (
            not _LOWEST_STOREY_M <= step < 3 * _LOWEST_STOREY_M
            or np.ptp(heights - (heights / step).round() * step) > 0.1
        ):
            raise RadiotreadError(
                "there are heights but no floors: set floor_height_m to METRES, or add a floor column"
            )
    context.note("floors", f"from heights, at {step:g} m a storey")
    # A device is held above its floor, and a floor's own height may be rounded down a little.
    floors: Floats = np.floor(z_m / step + 0.1)
    return floors
