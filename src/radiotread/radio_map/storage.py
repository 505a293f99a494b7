"""The map file: an uncompressed .npz of arrays, and a JSON manifest that says how they fit together."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import shapely

from radiotread.core.errors import RadiotreadError
from radiotread.core.files import replacing
from radiotread.radio_map import format_1, soundness

FORMAT_VERSION = 2

# The only types that a file can name. Their names and fields are part of the format.
_MODULES = {
    "core.calibration": ["Calibration"],
    "core.frames": ["Frame"],
    "core.gait": ["Gait"],
    "core.places": ["Leeway", "Places"],
    "core.readings": ["Readings"],
    "core.scans": ["Scans"],
    "core.venue": ["Floor", "Plan", "Venue"],
    "measurement.likelihood": ["Weights"],
    "measurement.model": ["MeasurementModel"],
    "measurement.tiles": ["Tiles"],
    "papers.wknn.neighbours": ["Neighbours"],
    "papers.surfacing.polynomials": ["Polynomials", "Surfaces"],
    "radio_map.memories": ["Memory", "Pool", "Pools"],
    "measurement.rooms": ["RoomModel"],
    "papers.surfacing.subareas": ["Subarea", "Subareas"],
    "radio_map": ["Layer", "RadioMap", "Samples"],
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}

Stored = TypeVar("Stored")


def save(value: object, path: str | PathLike[str]) -> None:
    with replacing(path) as file:
        write(value, file)


def write(value: object, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {}

    def keep(array: Any) -> str:
        arrays[key := str(len(arrays))] = array
        return key

    manifest = json.dumps({"format": "radiotread", "version": FORMAT_VERSION, "content": _encoded(value, keep)})
    np.savez(file, manifest=np.frombuffer(manifest.encode(), np.uint8), allow_pickle=False, **arrays)


def load(kind: type[Stored], path: str | PathLike[str], content: bytes | None = None) -> Stored:
    """Given the file's `content`, the path only names it in errors."""
    try:
        with zipfile.ZipFile(path if content is None else io.BytesIO(content)) as archive:
            size = Path(path).stat().st_size if content is None else len(content)
            if sum(member.file_size for member in archive.infolist()) > size:
                raise ValueError("it unpacks to more than its size")

            unread = set(archive.namelist())

            def fetch(key: str) -> Any:
                # An array that stood in many places would let a small file describe a vast map.
                if (name := f"{key}.npy") not in unread:
                    raise ValueError("an array is missing, or is used twice")
                unread.remove(name)
                with archive.open(name) as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                if array.dtype.kind not in "biuf" or max(array.shape, default=0) > size:
                    raise ValueError("an array is not of numbers, or is too long")
                array.flags.writeable = False
                return array

            manifest = json.loads(fetch("manifest").tobytes())
            json.dumps(manifest, ensure_ascii=False).encode()  # fails on half a surrogate pair, as any output would
            if manifest["version"] > FORMAT_VERSION:
                raise RadiotreadError(
                    f"{path} has map format {manifest['version']}, newer than this release's {FORMAT_VERSION}: "
                    "upgrade radiotread"
                )
            decoded = partial(_decoded, fetch=fetch)
            stored = manifest["content"]
            value = format_1.opened(stored, decoded) if manifest["version"] == 1 else decoded(stored)
            if not isinstance(value, kind):
                raise ValueError("it holds something else")
            return value
    except RadiotreadError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise RadiotreadError(f"cannot read the map {path}: {error.strerror}") from None
    except Exception as error:  # zipfile, NumPy, JSON and GEOS each fail in several ways of their own
        cause = str(error).partition("\n")[0][:200]
        raise RadiotreadError(f"{path} is not a radio map, or is truncated or damaged ({cause})") from None


def _encoded(value: Any, keep: Callable[[Any], str]) -> Any:
    """A plain JSON value, or a list whose first item tells the type."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype == object:
            numbers: dict[str, int] = {}
            used = np.array([numbers.setdefault(text, len(numbers)) for text in value.tolist()], np.int32)
            return ["texts", list(numbers), keep(used)]
        case np.ndarray():
            return ["array", keep(value)]
        case bytes():
            return ["bytes", keep(np.frombuffer(value, np.uint8))]
        case shapely.Geometry():
            return ["geometry", keep(np.frombuffer(shapely.to_wkb(value), np.uint8))]
        case dict():
            return ["dict", {key: _encoded(item, keep) for key, item in value.items()}]
        case tuple() if type(value) is tuple:
            return ["tuple", [_encoded(item, keep) for item in value]]
    names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
    if type(value).__name__ not in _MODULE_OF:
        raise TypeError(f"{type(value).__name__} is not part of the map format")
    return [type(value).__name__, {name: _encoded(getattr(value, name), keep) for name in names}]


def _decoded(stored: Any, fetch: Callable[[str], Any]) -> Any:
    match stored:
        case ["texts", texts, key]:
            return np.array([str(text) for text in texts], object)[fetch(key)]
        case ["array", key]:
            return fetch(key)
        case ["bytes", key]:
            return fetch(key).tobytes()
        case ["geometry", key]:
            return shapely.from_wkb(fetch(key).tobytes())
        case ["tuple", items]:
            return tuple(_decoded(item, fetch) for item in items)
        case ["dict", items]:
            return {key: _decoded(item, fetch) for key, item in items.items()}
        case [name, items]:
            kind = getattr(import_module(f"radiotread.{_MODULE_OF[name]}"), name)
            soundness.check(part := kind(**_decoded(["dict", items], fetch)))
            return part
    return stored
