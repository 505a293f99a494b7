"""The web page's files, and Leaflet's."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import Response
from xstatic.pkg import leaflet

from radiotread.store.database import Missing

router = APIRouter(include_in_schema=False)
# The address holds a token, so it must not reach another site.
PRIVATE = {"Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).parents[1] / "page"
_FILES = {file.relative_to(_FOLDER).as_posix(): file for file in _FOLDER.rglob("*") if file.suffix in _TYPES}
_FILES |= {f"leaflet/{name}": Path(leaflet.BASE_DIR, name) for name in ("leaflet.js", "leaflet.css")}


@router.get("/")
def index() -> Response:
    return asset("index.html")


@router.get("/page/{name:path}")
def asset(name: str) -> Response:
    if (file := _FILES.get(name)) is None:
        raise Missing(f"the page has no file {name!r}")
    return Response(file.read_bytes(), headers=PRIVATE | _POLICY, media_type=_TYPES[file.suffix])
