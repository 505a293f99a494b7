"""Indoor positioning from Wi-Fi and Bluetooth signal strength."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radiotread.core.errors import RadiotreadError as RadiotreadError
    from radiotread.core.fixes import Fix as Fix
    from radiotread.core.fixes import Fixes as Fixes
    from radiotread.core.model import Estimates as Estimates
    from radiotread.core.model import Learnt as Learnt
    from radiotread.core.model import Model as Model
    from radiotread.core.scans import Scans as Scans
    from radiotread.core.stored import stored as stored
    from radiotread.core.venue import Venue as Venue
    from radiotread.core.walk import Motion as Motion
    from radiotread.core.walk import Series as Series
    from radiotread.core.walk import Walk as Walk
    from radiotread.evaluation import compare as compare
    from radiotread.evaluation import evaluate as evaluate
    from radiotread.evaluation.estimator import RadioMapRegressor as RadioMapRegressor
    from radiotread.evaluation.predictions import score as score
    from radiotread.formats import from_arrays as from_arrays
    from radiotread.formats import from_records as from_records
    from radiotread.formats import read as read
    from radiotread.formats import read_batches as read_batches
    from radiotread.formats import read_walks as read_walks
    from radiotread.locating import locate as locate
    from radiotread.mapping.fitting import fit as fit
    from radiotread.mapping.updating import update as update
    from radiotread.radio_map import RadioMap as RadioMap
    from radiotread.tracking import Tracker as Tracker
    from radiotread.tracking import track as track

# Names load on first use, so that a program that only locates never imports what fitting needs.
_HOMES = {
    "RadiotreadError": "core.errors",
    "Fix": "core.fixes",
    "Fixes": "core.fixes",
    "Estimates": "core.model",
    "Learnt": "core.model",
    "Model": "core.model",
    "stored": "core.stored",
    "Scans": "core.scans",
    "Venue": "core.venue",
    "Motion": "core.walk",
    "Series": "core.walk",
    "Walk": "core.walk",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "score": "evaluation.predictions",
    "RadioMapRegressor": "evaluation.estimator",
    "fit": "mapping.fitting",
    "from_arrays": "formats",
    "from_records": "formats",
    "read": "formats",
    "read_batches": "formats",
    "read_walks": "formats",
    "locate": "locating",
    "RadioMap": "radio_map",
    "Tracker": "tracking",
    "track": "tracking",
    "update": "mapping.updating",
}
_VERBS = ("fit", "locate", "track", "update", "evaluate", "compare", "score")
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "simulation"]


def __getattr__(name: str) -> Any:
    if name == "simulation":
        return import_module("radiotread.simulation")
    if name not in _HOMES:
        raise AttributeError(f"module 'radiotread' has no attribute {name!r}")
    found = getattr(import_module(f"radiotread.{_HOMES[name]}"), name)
    if name in _VERBS:
        from radiotread.radio_map.arguments import checked

        found = checked(found)
    return globals().setdefault(name, found)
