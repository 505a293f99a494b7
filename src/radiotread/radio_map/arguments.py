"""Saying what an argument of a verb should have been, in place of failing somewhere within."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import signature
from numbers import Integral
from typing import Any

from radiotread.core.errors import RadiotreadError
from radiotread.core.venue import Venue
from radiotread.radio_map import RadioMap


def _is_names(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str) and all(isinstance(n, str) for n in value)


# A parameter means the same in every verb. Each verb goes on to judge which scans and methods it takes.
_EXPECTED: dict[str, tuple[Callable[[Any], bool], str]] = {
    "radio_map": (lambda value: isinstance(value, RadioMap), "a RadioMap, from fit or RadioMap.load"),
    "scans": (lambda value: not hasattr(value, "shape"), "Scans, from read or from_arrays"),
    "venue": (lambda value: isinstance(value, Venue | None), "a Venue, from Venue.read, or None"),
    "only": (lambda value: value is None or _is_names(value), "a list of emitters' names, or None"),
    "ignore": (_is_names, "a list of emitters' names"),
    "seed": (lambda value: isinstance(value, Integral) and int(value) >= 0, "a whole number from 0"),
    "folds": (lambda value: isinstance(value, Integral), "a whole number"),
    "executor": (lambda value: value is None or hasattr(value, "submit"), "a concurrent.futures.Executor, or None"),
    "method": (lambda value: isinstance(value, str) or callable(value), "a method's name, or in fit a function"),
}


def checked(verb: Callable[..., Any]) -> Callable[..., Any]:
    names = list(signature(verb).parameters)

    @wraps(verb)
    def checking(*positional: Any, **named: Any) -> Any:
        for name, value in (*zip(names, positional, strict=False), *named.items()):
            if name in _EXPECTED and not _EXPECTED[name][0](value):
                given = repr(value)[:60] if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
                raise RadiotreadError(f"{name} in {verb.__name__} must be {_EXPECTED[name][1]}, not {given}")
        return verb(*positional, **named)

    checking.__module__ = "radiotread"  # where pickle finds it
    return checking
