"""Folders, archives and encodings: from a path to bytes that a parser can take."""

import codecs
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context, Unrecognised

PathName = str | PathLike[str]
PATH_TYPES = (str, PathLike)

ZIP, GZIP, PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"PAR1"
JSON = re.compile(rb"\A(?:(?://|#|```).*\n|\s)*+(\[\s*)?\{")  # even after a comment, so that the error says so
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # what spreadsheets and shells write in the West
_HEAD_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 24
# zipfile raises RuntimeError for a password or an unknown method, and ValueError for a damaged name or offset.
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def files_in(folder: Path) -> list[Path]:
    """Every file below a folder, in order of name, but for hidden ones and a spreadsheet's lock files."""
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and _visible(path.relative_to(folder).parts)]


def plain_name(path: Path) -> Path:
    """The name that a file had before it was gzipped."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


def contents(path: Path) -> bytes:
    """A file's bytes, unpacked if it is gzipped."""
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes in a file")
    with path.open("rb") as file:
        data = file.read() if path.is_file() else _piped(file)
    if not data.startswith(GZIP):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
            # Seeking unpacks without keeping anything, so a file past the limit takes no memory.
            limits.check(packed.seek(limits.unpacked_bytes() + 1), limits.unpacked_bytes(), "unpacked bytes")
            packed.seek(0)
            return packed.read()
    except _DAMAGED as error:
        raise RadiotreadError(f"the gzip file is damaged or cut short ({error})") from None


def plain_head(path: Path, context: Context) -> bytes | None:
    """The first lines of a large text file, which may be parsed where it lies if it is UTF-8. None for any other."""
    if context.options.get("encoding") or not _HEAD_BYTES < path.stat().st_size <= limits.FILE_BYTES:
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8).rpartition(b"\n")[0]
    return head if b"\0" not in head and head.count(b"\n") > 100 else None


def unzipped(data: bytes, wanted: Callable[[PurePosixPath], object]) -> dict[str, bytes]:
    """The wanted files of a zip archive, by lower-case name without folders."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.check(sum(file.file_size for file in archive.infolist()), limits.unpacked_bytes(), "unpacked bytes")
            paths = {file: PurePosixPath(file.filename.lower()) for file in archive.infolist() if file.file_size}
            # Asking for the declared size keeps a file that understates it from being unpacked whole.
            return {
                path.name: archive.open(file).read(file.file_size)
                for file, path in paths.items()
                if _visible(path.parts) and wanted(path)
            }
    except _DAMAGED as error:
        raise RadiotreadError(f"the zip file is damaged or cut short ({error})") from None


def utf8(data: bytes, context: Context) -> bytes:
    """Text as UTF-8, without a byte order mark, and with lines that end in LF or CRLF."""
    if (encoding := context.options.get("encoding")) or not data.isascii():
        from charset_normalizer import from_bytes  # slow to import, and most files are ASCII

        allowed = [encoding] if encoding else _ENCODINGS
        match = from_bytes(data, steps=1, chunk_size=32, threshold=1, cp_isolation=allowed).best()
        if match is None:
            raise RadiotreadError(f"it is not text in {encoding!r}: set encoding to utf-8, cp1251, gbk or the like")
        context.note("encoding", match.encoding)
        context.choose("their encoding, which the encoding option names", match.encoding)
        data = data.removeprefix(codecs.BOM_UTF8) if match.encoding == "utf_8" else str(match).encode()
    if b"\0" in data[:1024]:
        raise Unrecognised(
            "it is not text, nor a Parquet, xlsx, zip or gzip file: if it is UTF-16, set encoding to utf-16-le"
        )
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def parsed_json(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RadiotreadError(f"it is not valid JSON: {error}") from None


def json_in(path: Path, context: Context) -> Any:
    return parsed_json(utf8(contents(path), context))


def _visible(parts: tuple[str, ...]) -> bool:
    return not any(part.startswith((".", "~$")) for part in parts)


def _piped(stream: BinaryIO) -> bytes:
    """All of a stream whose size is not known ahead."""
    gathered = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        limits.check(gathered.tell() + len(chunk), limits.FILE_BYTES, "bytes in a file")
        gathered.write(chunk)
    return gathered.getvalue()
