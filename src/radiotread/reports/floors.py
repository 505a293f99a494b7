"""A floor's outlines, picture and samples, as the reports and the server's page both draw them."""

from collections.abc import Sequence

import numpy as np
import shapely

from radiotread.core.arrays import Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.venue import PLAN_TYPES
from radiotread.radio_map import Samples


def rings(areas: Sequence[shapely.Geometry | None]) -> list[Floats]:
    polygons = shapely.get_parts(shapely.simplify(np.array(areas, object), 0.05))
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygons)]


def measured(samples: Samples) -> Samples:
    """Without those that a model of anchors made, which would show ground as surveyed that never was."""
    return samples[samples.surveyed | (samples.scans.scan_id != "")]


def media_type(image: bytes) -> str:
    for signature, kind in PLAN_TYPES.items():
        if image.startswith(signature):
            return kind
    raise RadiotreadError("a plan is a PNG or JPEG picture")
