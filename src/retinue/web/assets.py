"""Serves the web app's scripts, styles and icons."""

from __future__ import annotations

import gzip
import hashlib
import re
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from ..errors import NotFound
from ..store.tables import dump

router = APIRouter(include_in_schema=False)
_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}
_JSDOC_LINES = re.compile(rb"^ */\*\*(?:[^*]|\*(?!/))*\*/(?=\r?$)", re.MULTILINE)


def _read(path: Path) -> bytes:
    """Read a file as it is served. A script's JSDoc is blanked, which keeps the numbers of its lines."""
    content = path.read_bytes()
    if path.suffix != ".js":
        return content
    return _JSDOC_LINES.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)


class Assets:
    """The static files, in memory. Their address holds a digest of them all, so browsers may cache them."""

    def __init__(self, folder: Path) -> None:
        paths = sorted(path for path in folder.rglob("*") if path.suffix in _TYPES)
        self.files = {path.relative_to(folder).as_posix(): _read(path) for path in paths}
        self.files["app.css"] = b"\n".join(self.files[name] for name in self.under("css"))
        self.version = hashlib.sha256(b"".join(self.files.values())).hexdigest()[:12]

    def under(self, *folders: str) -> list[str]:
        """List the files that are directly in these folders."""
        return [name for name in self.files if name.rpartition("/")[0] in folders]


@cache
def assets() -> Assets:
    return Assets(Path(__file__).with_name("static"))


def compressed(request: Request, content: bytes, type: str, **headers: str) -> Response:
    if "gzip" in request.headers.get("accept-encoding", ""):
        content, headers = gzip.compress(content, 5), headers | {"Content-Encoding": "gzip"}
    return Response(content, media_type=type, headers=headers | {"Vary": "Accept-Encoding"})


def compressed_json(request: Request, body: object) -> Response:
    return compressed(request, dump(body), "application/json")


@router.get("/static/{version}/{name:path}")
async def static_file(version: str, name: str, request: Request) -> Response:
    """Serve a file. The version `latest` is for those that an installed app must find after an update."""
    if version not in ("latest", assets().version) or name not in assets().files:
        raise NotFound("Retinue has no such file, and may have been updated. Reload the page.")
    caching = "no-cache" if version == "latest" else "max-age=31536000, immutable"
    headers = {"Cache-Control": caching, "Service-Worker-Allowed": "/"}
    return compressed(request, assets().files[name], _TYPES[Path(name).suffix], **headers)
