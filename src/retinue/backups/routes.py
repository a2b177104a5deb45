"""Routes with which the owner makes a backup and downloads it. It holds every key."""

from __future__ import annotations

import asyncio
from contextlib import ExitStack
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from .. import scratch
from ..access.owner import OWNER
from ..errors import Conflict, NotFound
from ..responses import FILE
from . import archive

_SECONDS_KEPT = 3600


def add_routes(api: APIRouter, root: Path) -> None:
    making, kept = asyncio.Lock(), ExitStack()
    files: dict[str, Path] = {}

    @api.post("/backups", status_code=201, dependencies=OWNER)
    async def make_backup() -> archive.Backup:
        """It can be downloaded for an hour, or until the next one is made."""
        if making.locked():
            raise Conflict("A backup is being made already. Try again when it is done.")
        async with making:
            kept.close()
            file = Path(kept.enter_context(scratch.folder(root)), archive.default_name())
            backup = await archive.write(root, file)
        files[file.name] = file
        kept.callback(files.clear)
        kept.callback(asyncio.get_running_loop().call_later(_SECONDS_KEPT, kept.close).cancel)
        return backup

    @api.get("/backups/{name}", dependencies=OWNER, response_class=FileResponse, responses=FILE)
    async def download_backup(name: str) -> FileResponse:
        if name not in files:
            raise NotFound("That backup is no longer here. Make a new one.")
        return FileResponse(files[name], filename=name, media_type="application/zip")
