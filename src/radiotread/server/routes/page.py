"""The web page's files."""

from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import Response

from radiotread.store.database import Missing

router = APIRouter(include_in_schema=False)
# The address holds a token, so it must not reach another site.
PRIVATE = {"Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_FILES = {file.name: file for file in (files("radiotread.server") / "page").iterdir()}


@router.get("/")
def index() -> Response:
    return asset("index.html")


@router.get("/page/{name}")
def asset(name: str) -> Response:
    if name not in _FILES:
        raise Missing(f"the page has no file {name!r}")
    return Response(_FILES[name].read_bytes(), headers=PRIVATE | _POLICY, media_type=_TYPES[name.rpartition(".")[2]])
