"""Keeping a map fresh from unlabelled data. See docs/updating.md."""

from concurrent.futures import Executor
from pkgutil import resolve_name

from radiotread.core.errors import RadiotreadError
from radiotread.core.tasks import working_on
from radiotread.core.walk import Data, gathered
from radiotread.mapping.updating.report import Batch, Report, Update
from radiotread.radio_map import RadioMap

__all__ = ["METHODS", "Report", "Update", "update"]

METHODS = {
    "default": "radiotread.mapping.updating.default:updated",
    "dbscan": "radiotread.papers.fingerprint_updating.rounds:updated",
    "dbscan:printed": "radiotread.papers.fingerprint_updating.printed:updated",
}


def update(radio_map: RadioMap, data: Data, method: str = "default", *, executor: Executor | None = None) -> Update:
    """A new map, and a report of what changed and what was refused. The given map stays as it is."""
    if method not in METHODS:
        raise RadiotreadError(f"there is no update method {method!r}: choose from {', '.join(METHODS)}")
    radio_map.require_positions("an update")
    scans, walks = gathered(data)
    batch = Batch(scans.in_frame(radio_map.frame), [walk.in_frame(radio_map.frame) for walk in walks])
    run = resolve_name(METHODS[method])  # first, so that the BLAS that it loads is limited too
    with working_on(executor):
        updated: Update = run(radio_map, batch)
    return updated
