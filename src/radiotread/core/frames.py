"""Latitude and longitude to local metres and back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.stored import stored

_WGS84_RADIUS_M = 6_378_137.0
_WGS84_ECCENTRICITY_SQUARED = 6.69437999014e-3


@stored
@dataclass(frozen=True)
class Frame:
    """A flat frame about a point on the WGS 84 ellipsoid: x east and y north, in metres.

    It is linear in degrees, so a round trip is exact. Its scale is off by under 0.03% a kilometre from the origin,
    up to 60° of latitude.
    """

    lat: float
    lon: float

    @classmethod
    def around(cls, lat: Floats, lon: Floats) -> Self:
        """The frame at the middle of some points, which a few wild ones cannot move."""
        return cls(*(float(np.nanquantile(degrees, 0.5, method="lower")) for degrees in (lat, lon)))

    def to_metres(self, lat: Floats, lon: Floats) -> Floats:
        east = (lon - self.lon + 180) % 360 - 180
        return np.stack([east, lat - self.lat], -1) * self._metres_per_degree()

    def to_degrees(self, xy: Floats) -> tuple[Floats, Floats]:
        """Latitudes and longitudes."""
        offset = xy / self._metres_per_degree()
        return self.lat + offset[..., 1], (self.lon + offset[..., 0] + 180) % 360 - 180

    def _metres_per_degree(self) -> Floats:
        lat = math.radians(self.lat)
        flattened = 1 - _WGS84_ECCENTRICITY_SQUARED * math.sin(lat) ** 2
        across = _WGS84_RADIUS_M / math.sqrt(flattened)
        return np.radians([across * math.cos(lat), across * (1 - _WGS84_ECCENTRICITY_SQUARED) / flattened])

    def invariants(self) -> Iterator[bool]:
        yield abs(self.lat) <= 90 and abs(self.lon) <= 360


def reframed(xy: Floats, source: Frame | None, target: Frame | None) -> Floats:
    """Positions in another frame. `None` stands for a site's own metres, which no frame can be matched to."""
    if source == target or np.isnan(xy).all():
        return xy
    if source is None or target is None:
        raise RadiotreadError("some positions are in metres and others in latitude and longitude: use one kind")
    return target.to_metres(*source.to_degrees(xy))
