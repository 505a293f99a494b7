"""The map file: an .npz of arrays, and a JSON manifest that says how they fit together."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import shapely

from radiotread.core.errors import RadiotreadError
from radiotread.core.files import replacing
from radiotread.core.methods import installed
from radiotread.core.stored import TYPES, check, fields_of, name_of
from radiotread.radio_map import format_1

FORMAT_VERSION = 2

# Where a type that is not yet known may be defined. They are slow to import, and the default method needs none.
_PAPERS = ("wknn", "knn", "surfacing", "fingerprint_updating.rounds")

_MOST_UNPACKED = 10  # times a file's size. A map that would pack tighter is saved as it is
_WIDE = ("int32", "int64", "float32", "float64")

Stored = TypeVar("Stored")


def save(value: object, path: str | PathLike[str]) -> None:
    with replacing(path) as file:
        write(value, file)


def write(value: object, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {}

    def keep(array: Any) -> str:
        arrays[key := str(len(arrays))] = array
        return key

    try:
        content = _encoded(value, keep)
    except ValueError as error:
        raise RadiotreadError(f"cannot save the map: {error}") from None
    manifest = json.dumps({"format": "radiotread", "version": FORMAT_VERSION, "content": content})
    arrays = {"manifest": np.frombuffer(manifest.encode(), np.uint8)} | arrays  # first, to tell a truncated map by
    for deflating in (True, False):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for key, array in arrays.items():
                np.lib.format.write_array(member := io.BytesIO(), array, allow_pickle=False)
                # Pictures and the tiles' steps would hardly shrink, and would take most of the time to load.
                deflated = deflating and (array.dtype != np.uint8 or key == "manifest")
                compression = zipfile.ZIP_DEFLATED if deflated else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(f"{key}.npy"), member.getbuffer(), compression, compresslevel=1)
        if _unpacked_bytes(archive) <= _MOST_UNPACKED * packed.tell():
            break
    file.write(packed.getbuffer())


def _unpacked_bytes(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def load(kind: type[Stored], path: str | PathLike[str], content: bytes | None = None) -> Stored:
    """Given the file's `content`, the path only names it in errors."""
    try:
        with zipfile.ZipFile(path if content is None else io.BytesIO(content)) as archive:
            size = Path(path).stat().st_size if content is None else len(content)
            if (unpacked := _unpacked_bytes(archive)) > _MOST_UNPACKED * size:
                raise ValueError(f"it unpacks to more than {_MOST_UNPACKED} times its size")

            unread = set(archive.namelist())

            def fetch(key: str) -> Any:
                # An array that stood in many places would let a small file describe a vast map.
                if (name := f"{key}.npy") not in unread:
                    raise ValueError("an array is missing, or is used twice")
                unread.remove(name)
                with archive.open(name) as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                if array.dtype.kind not in "biuf" or max(array.shape, default=0) > unpacked:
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
        case np.ndarray() if value.dtype == object and value.ndim == 1 and all(isinstance(t, str) for t in value):
            numbers: dict[str, int] = {}
            used = np.array([numbers.setdefault(text, len(numbers)) for text in value.tolist()], np.int32)
            return ["texts", list(numbers), keep(_narrowed(used))]
        case np.ndarray() if value.dtype.kind in "biuf":
            narrow = _narrowed(value)
            return ["array", keep(value)] if narrow is value else ["narrowed", value.dtype.name, keep(narrow)]
        case bytes():
            return ["bytes", keep(np.frombuffer(value, np.uint8))]
        case shapely.Geometry():
            return ["geometry", keep(np.frombuffer(shapely.to_wkb(value), np.uint8))]
        case dict() if all(isinstance(key, str) for key in value):
            return ["dict", {key: _encoded(item, keep) for key, item in value.items()}]
        case tuple() | list() if type(value) in (tuple, list):
            return [type(value).__name__, [_encoded(item, keep) for item in value]]
    kind = type(value)
    if name_of(kind) not in TYPES or not (is_dataclass(kind) or isinstance(value, tuple)):
        raise ValueError(
            f"it holds a {kind.__name__} that cannot be stored. A model must be a dataclass of arrays of numbers, "
            "plain values, and tuples, lists, dictionaries by name or @radiotread.stored dataclasses of those"
        )
    items = {name: _encoded(getattr(value, name), keep) for name in fields_of(kind)}
    check(value)
    return [name_of(kind), items]


def _narrowed(array: Any) -> Any:
    """Whole numbers in the fewest bytes, such as levels in dBm."""
    if array.dtype.name not in _WIDE or not array.size:
        return array
    low, high = array.min(), array.max()
    for narrow in (np.int8, np.int16, np.uint16):
        if np.iinfo(narrow).min <= low and high <= np.iinfo(narrow).max:
            return whole if ((whole := array.astype(narrow)) == array).all() else array
    return array


def _decoded(stored: Any, fetch: Callable[[str], Any]) -> Any:
    match stored:
        case ["texts", texts, key]:
            return np.array([str(text) for text in texts], object)[fetch(key)]
        case ["array", key]:
            return fetch(key)
        case ["narrowed", dtype, key] if dtype in _WIDE:
            return fetch(key).astype(dtype)
        case ["bytes", key]:
            return fetch(key).tobytes()
        case ["geometry", key]:
            return shapely.from_wkb(fetch(key).tobytes())
        case ["tuple", items]:
            return tuple(_decoded(item, fetch) for item in items)
        case ["list", items]:
            return [_decoded(item, fetch) for item in items]
        case ["dict", items]:
            return {key: _decoded(item, fetch) for key, item in items.items()}
        case [name, items]:
            check(part := _type_named(name)(**_decoded(["dict", items], fetch)))
            return part
    return stored


def _type_named(name: str) -> Any:
    """One that has declared itself stored. What is imported to find it never depends on the name."""
    for paper in _PAPERS:
        if name in TYPES:
            return TYPES[name]
        import_module(f"radiotread.papers.{paper}")
    if name not in TYPES:
        for method in installed():
            method.load()
    # A class from the script that saved the map has another module once that script is imported.
    moved = [kind for known, kind in TYPES.items() if "." in known and name == f"__main__.{kind.__name__}"]
    if name in TYPES or len(moved) == 1:
        return TYPES.get(name) or moved[0]
    if "." not in name:
        raise ValueError(f"it holds a {name}")
    raise RadiotreadError(
        f"the map holds a {name[:100]!r}, of a method from outside radiotread: "
        "install that method, or import its code before loading the map"
    )
