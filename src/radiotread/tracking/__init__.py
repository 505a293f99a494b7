"""Following a walk by fusing its steps with its scans. See docs/tracking.md."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import numpy as np

from radiotread.core.arrays import batches
from radiotread.core.blas import one_blas_thread
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.tasks import each
from radiotread.core.walk import Motion, Walk
from radiotread.locating import locate
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.rooms import RoomModel
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.radio_map.arguments import checked
from radiotread.tracking.events import Observe, Senses
from radiotread.tracking.observing import Site
from radiotread.tracking.particles import ParticleFilter
from radiotread.tracking.rooms import RoomFilter
from radiotread.tracking.rows import Rows
from radiotread.tracking.smoothing import live_row, smoothed

METHODS = ("default", "kalman")
LIVE_CORRELATION_S = 10.0  # shorter than with hindsight: a live track must heed a scan before the next can confirm it
_LIVE_COUNT = 2000
_TASK = 50  # walks, which is enough to pay for sending the map

log = logging.getLogger(__name__)


class Tracker:
    """Follows one device live. A row depends only on what came before it, and each costs the same."""

    @checked
    def __init__(self, radio_map: RadioMap, walk_id: str = "", method: str = "default") -> None:
        if method not in METHODS:
            raise RadiotreadError(f"there is no tracking method {method!r}: choose from {', '.join(METHODS)}")
        self._rooms = None
        if _by_kalman(radio_map, method):
            radio_map.require_positions("the kalman method")
            kalman = resolve_name("radiotread.papers.fingerprint_updating.kalman:Kalman")(radio_map)
            observe: Observe = kalman.observe
            self._advance = kalman.advance
        elif radio_map.method == ROOMS_ONLY:
            self._rooms = RoomFilter(radio_map, walk_id)
            return
        else:
            particles = ParticleFilter(Site.of(radio_map), _LIVE_COUNT, LIVE_CORRELATION_S)
            observe, self._advance = particles.site.observe, partial(live_row, particles)
        self._senses = Senses(radio_map.layers, radio_map.gait, partial(_one_by_one, observe))
        self._rows = Rows(radio_map, walk_id)

    def feed(self, scans: Scans | None = None, motion: Motion | None = None) -> Fixes:
        """Take what the device sensed since the last call, and give a row for each step and scan in it."""
        if self._rooms:
            return self._rooms.feed(_timed(scans) or Scans.of(Readings.silent(), []))
        events = self._senses.events(_timed(scans), motion)
        rows = [self._advance(event._replace(time_ms=event.time_ms + self._senses.set_back_ms)) for event in events]
        return self._rows.fixes([event.time_ms for event in events], rows, self._senses.reason)


def track(radio_map: RadioMap, walks: Walk | Sequence[Walk], *, method: str = "default", live: bool = False) -> Fixes:
    """A row for each step and scan of each walk, smoothed over the whole of it unless `live`.

    The kalman method is always live, and is the one used on a map of any method but the default.
    A walk with no usable scan gets rows without a fix, and the reason.
    """
    walks = [walks] if isinstance(walks, Walk) else walks
    if not (isinstance(walks, list | tuple) and walks and all(isinstance(walk, Walk) for walk in walks)):
        raise RadiotreadError("expected one walk or several: read them with radiotread.read_walks")
    return Fixes.join(tracks(radio_map, walks, method, live))


def tracks(radio_map: RadioMap, walks: Sequence[Walk], method: str = "default", live: bool = False) -> list[Fixes]:
    """Each walk's own fixes."""
    found: list[Fixes] = []
    tasks = ((radio_map, walks[some], method, live) for some in batches(len(walks), _TASK))
    with one_blas_thread():
        for some in each(_tracked, tasks, threaded=False):  # a filter holds the GIL
            if len(found := found + some) < len(walks):
                log.info("Tracked %d of %d walks", len(found), len(walks))
    return found


def _tracked(radio_map: RadioMap, walks: Sequence[Walk], method: str, live: bool) -> list[Fixes]:
    def one(walk: Walk) -> Fixes:
        if live or method != "default" or _by_kalman(radio_map, method):
            fixes = Tracker(radio_map, walk.walk_id, method).feed(walk.scans, walk.motion)
        elif radio_map.method == ROOMS_ONLY:
            fixes = RoomFilter(radio_map, walk.walk_id).feed(_timed(walk.scans) or walk.scans, hindsight=True)
        else:
            site = Site.of(radio_map)
            senses = Senses(radio_map.layers, radio_map.gait, site.observe)
            events = senses.events(_timed(walk.scans), walk.motion)
            fixes = Rows(radio_map, walk.walk_id).fixes(
                [event.time_ms for event in events], smoothed(site, events), senses.reason
            )
        return fixes if len(fixes) else _nowhere(radio_map, walk)

    return list(map(one, walks))


def _nowhere(radio_map: RadioMap, walk: Walk) -> Fixes:
    """One row without a fix, for a walk that would else have none."""
    fixes = locate(radio_map, Scans.of(Readings.silent(1), []))
    keys = {"walk_id": np.array([walk.walk_id], object), "time_ms": np.array([np.nan])}
    return replace(fixes, reason=np.array(["no usable scan"], object), keys=keys)


def _by_kalman(radio_map: RadioMap, method: str) -> bool:
    """The particles need a likelihood, which only the default method's maps have."""
    return method == "kalman" or not isinstance(radio_map.layers[0].model, MeasurementModel | RoomModel)


def _one_by_one(observe: Observe, layer: int, readings: Readings) -> list[object]:
    """Rounding in a batch depends on the batch, and a filter would magnify that into another track."""
    scans = [readings] if len(readings) == 1 else (readings[i : i + 1] for i in range(len(readings)))
    return [observe(layer, scan)[0] for scan in scans]


def _timed(scans: Scans | None) -> Scans | None:
    if scans is not None and not np.isfinite(scans.time_ms).all():
        raise RadiotreadError("a scan needs a time_ms to be tracked")
    return scans
