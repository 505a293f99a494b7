"""The methods that fit a map: ours, those that other packages install, and any function. See docs/research.md."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from radiotread.core.errors import RadiotreadError
from radiotread.core.model import Learnt, Model
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

Learn = Callable[..., Learnt | Model]  # (survey, venue, seed, *, parameters)

# Written as another package would write its entry points, and imported on first use.
METHODS = {
    "default": "radiotread.mapping.default:learn",
    "swsample": "radiotread.papers.surfacing:swsample",
    "fgrid": "radiotread.papers.surfacing:fgrid",
    "sgrid": "radiotread.papers.surfacing:sgrid",
    "sraw": "radiotread.papers.surfacing:sraw",
    "scluster": "radiotread.papers.surfacing:scluster",
    "wknn": "radiotread.papers.wknn:wknn",
    "knn": "radiotread.papers.knn:knn",
}
ROOMS_ONLY = "rooms"  # the method of a map fitted on room names alone

_VALUES: dict[type, tuple[Any, str]] = {
    bool: (bool | np.bool_, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}


def installed() -> "EntryPoints":
    from importlib.metadata import entry_points  # slow to import, and our own methods do without it

    return entry_points(group="radiotread.methods")


@dataclass(frozen=True, eq=False)
class Method:
    """A function with values for some of its parameters. As text it is `name`, or `name:k=5,printed`."""

    name: str
    learn: Learn
    parameters: dict[str, Any]

    @classmethod
    def of(cls, method: "str | Learn | Method", **parameters: Any) -> Self:
        match method:
            case Method():
                return cls(method.name, method.learn, method.parameters | parameters)
            case partial() if not method.args:
                return cls.of(method.func, **method.keywords | parameters)
            case str():
                name, _, given = method.partition(":")
                return cls(name, _named(name), dict(map(_parsed, filter(None, given.split(",")))) | parameters)
        if not callable(method):
            raise RadiotreadError(f"a method is a name or a function, not {type(method).__name__}")
        name = getattr(method, "__name__", type(method).__name__)
        if name == ROOMS_ONLY or (name in METHODS and method is not _named(name)):
            raise RadiotreadError(f"{name!r} is the name of a method of radiotread: call your function something else")
        return cls(name, method, parameters)

    def __post_init__(self) -> None:
        arguments = signature(self.learn).parameters.values()
        defaults = {own.name: own.default for own in arguments if own.kind is own.KEYWORD_ONLY}
        for name, value in self.parameters.items():
            if name not in defaults and not any(own.kind is own.VAR_KEYWORD for own in arguments):
                raise RadiotreadError(
                    f"the method {self.name} has no parameter {name!r}: it has {', '.join(defaults) or 'none'}"
                )
            kind, wanted = _VALUES.get(type(defaults.get(name)), (object, ""))
            if not isinstance(value, kind) or (value is True and kind in (Integral, Real)):
                raise RadiotreadError(f"{name} of the method {self.name} must be {wanted}, not {value!r}")
        try:
            signature(self.learn).bind("survey", "venue", "seed", **self.parameters)
        except TypeError as error:
            raise RadiotreadError(f"cannot call {self.name}(survey, venue, seed): {error}") from None

    def __str__(self) -> str:
        given = (name if value is True else f"{name}={value}" for name, value in self.parameters.items())
        return f"{self.name}:{','.join(given)}" if self.parameters else self.name

    def __call__(self, survey: Scans, venue: Venue, seed: int) -> Learnt:
        learnt = self.learn(survey, venue, seed, **self.parameters)
        if isinstance(learnt, Model):
            return Learnt(learnt, survey.xy, survey.floor, np.ones(len(survey)))
        if not isinstance(learnt, Learnt):
            raise RadiotreadError(f"the method {self.name} must return a radiotread.Model, not {type(learnt).__name__}")
        return learnt


def _named(name: str) -> Learn:
    homes = METHODS if name in METHODS else METHODS | {entry.name: entry.value for entry in installed()}
    if name not in homes:
        raise RadiotreadError(f"there is no method {name!r}: choose from {', '.join(homes)}")
    learn: Learn = resolve_name(homes[name])
    return learn


def _parsed(parameter: str) -> tuple[str, Any]:
    """A name alone is true, and a value that is no number or truth value is text."""
    name, equals, value = map(str.strip, parameter.partition("="))
    try:
        return name, json.loads(value.lower()) if equals else True
    except ValueError:
        return name, value
