"""The types that a map file may hold, and what must be true of them.

A file can be well formed and make no sense, so each part is checked as it is saved and loaded: first against its
fields' annotations, and then against its own `invariants`. Using a part that passes cannot fail, or take memory out
of all proportion.
"""

import dataclasses
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import numpy as np

from radiotread.core.arrays import Floats, Ints

LARGEST = 1e15
SITE_M = 100_000.0  # across
FLOORS = 10_000  # above or below the ground

Kind = TypeVar("Kind", bound=type)

TYPES: dict[str, type] = {}


def stored(kind: Kind) -> Kind:
    """Let map files hold a dataclass or named tuple. Its name and fields become part of the format.

    An array's shape follows its type, as in `Annotated[Floats, "points", 2]`, where a word is any length that is the
    same throughout the class. The class may have a method `invariants` that yields what else must be true. Each of
    those may rely on the ones before it.
    """
    TYPES[name_of(kind)] = kind
    return kind


def name_of(kind: type) -> str:
    """Our own types go without their modules, which are then free to move."""
    return kind.__name__ if kind.__module__.startswith("radiotread.") else f"{kind.__module__}.{kind.__name__}"


def fields_of(kind: type) -> dict[str, Any]:
    """The annotation of each field that is stored."""
    if dataclasses.is_dataclass(kind):
        return {field.name: field.type for field in dataclasses.fields(kind) if field.init}
    return kind.__annotations__


def check(part: Any) -> None:
    """Raise ValueError for an unsound part, given that the parts within it are sound."""
    name, lengths = type(part).__name__, dict[str, int]()
    for field, annotation in fields_of(type(part)).items():
        if not _is_a(getattr(part, field), annotation, lengths):
            raise ValueError(f"{name}.{field} has the wrong type or shape, or is out of range")
    if hasattr(part, "invariants") and not all(part.invariants()):
        raise ValueError(f"the contents of a {name} are out of range, or do not fit together")


def within(values: Floats, low: float, high: float) -> bool:
    return not values.size or bool(low <= values.min() and values.max() <= high)


def indexes(numbers: Ints, size: int) -> bool:
    return within(numbers, 0, size - 1)


def _is_a(value: Any, annotation: Any, lengths: dict[str, int]) -> bool:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return isinstance(value, np.ndarray) and _is_array(value, *arguments[1:], lengths=lengths)
    if origin is float or origin is int:
        return isinstance(value, origin | int | np.number) and bool(np.abs(float(value)) < LARGEST)
    if origin is UnionType or origin is Union:
        return any(_is_a(value, option, lengths) for option in arguments)
    if origin is dict and arguments:
        return type(value) is dict and all(_is_a(item, arguments[1], lengths) for item in value.values())
    if origin is tuple and arguments[1:] == (...,):
        return type(value) is tuple and all(_is_a(item, arguments[0], lengths) for item in value)
    if origin is bool:
        return isinstance(value, bool | np.bool_)
    return origin is Any or not isinstance(origin, type) or isinstance(value, origin)


def _is_array(array: Any, elements: Any, *shape: str | int, lengths: dict[str, int]) -> bool:
    sizes = zip(shape, array.shape, strict=False)
    expected = tuple(lengths.setdefault(side, size) if isinstance(side, str) else side for side, size in sizes)
    if shape and (array.ndim != len(shape) or array.shape != expected):
        return False
    if array.dtype.char not in elements.codes or not array.dtype.isnative:
        return False
    if array.dtype.kind != "f":
        return True
    return not np.isinf(array).any() if elements.nan else within(array, -LARGEST, LARGEST)
