"""Fixes as the API gives them."""

from typing import Any, cast

from radiotread.core.fixes import Fix
from radiotread.server.shapes import Position

_DIGITS = {"x_m": 3, "y_m": 3, "lat": 8, "lon": 8, "radius_m": 2, "floor_probability": 4}  # as on the command line


def position(fix: Fix, **keys: str) -> Position:
    fields: dict[str, Any] = keys | fix._asdict()
    for name, digits in _DIGITS.items():
        fields[name] = fields[name] and round(fields[name], digits)
    if rooms := fields.pop("room_probabilities"):
        rooms = {room: round(probability, 4) for room, probability in rooms.items()}
        fields |= {"room_probability": rooms[fix.room], "room_probabilities": rooms}
    return cast(Position, fields)
