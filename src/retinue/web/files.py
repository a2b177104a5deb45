"""The files that a bot made. No other path can be downloaded."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from fastapi import APIRouter
from fastapi.responses import FileResponse

from ..api.callers import TheTeam
from ..errors import NotFound, RetinueError
from ..messaging.uploads import is_image
from ..store.database import Row
from ..turns.core import Core

router = APIRouter()
# Where Hermes' tools save what they produce, under their present and their earlier names.
_OUTPUT = (
    *("cache/images", "cache/audio", "cache/videos", "cache/documents", "cache/screenshots"),
    *("image_cache", "audio_cache", "video_cache", "document_cache", "browser_screenshots"),
)
_QUOTED = re.compile(r"[`\"]([^`\"\n]{1,300}\.\w{1,8})[`\"]")
_WORD = re.compile(r"[\w~./%+-]+")
_MOST_TRIED, _MOST_SEEN = 200, 20_000


class Made:
    """All in the bot's own folders; and in a folder that the person chose for it, what its turns wrote."""

    def __init__(self, core: Core, bot: str) -> None:
        self._core, self._bot = core, bot
        profile = core.profile(bot)
        self._workspace = profile.workspace.resolve()
        self._own = [profile.home.resolve() / folder for folder in ("workspace", *_OUTPUT)]

    def _holds(self, path: Path) -> bool:
        own = next((folder for folder in self._own if path.is_relative_to(folder)), None)
        if not own and (
            path.is_relative_to(self._core.root.resolve()) or self._workspace not in path.parents
        ):
            return False
        if any(part.startswith(".") for part in path.relative_to(own or self._workspace).parts):
            return False
        during = "SELECT 1 FROM turns WHERE chat IN (SELECT id FROM chats WHERE bot = ?1)"
        during += " AND ?2 BETWEEN started AND coalesce(finished, ?2) LIMIT 1"
        return bool(own or self._core.db.row(during, self._bot, path.stat().st_mtime))

    def find(self, typed: str) -> Path | None:
        with suppress(OSError, ValueError, RuntimeError):  # Whatever was typed is no path.
            path = self._workspace / Path(typed).expanduser()
            if path.is_file() and self._holds(path := path.resolve()):
                return path
        return None

    def _describe(self, path: Path) -> Row:
        status = path.stat()
        shown = {"name": path.name, "image": is_image(path)}
        return shown | {"path": str(path), "size": status.st_size, "at": status.st_mtime}

    def _among(self, names: Iterable[str]) -> list[Row]:
        found = dict.fromkeys(map(self.find, islice(names, _MOST_TRIED)))
        return [self._describe(path) for path in found if path]

    def named_in(self, text: str) -> list[Row]:
        words = (word.rstrip(".") for word in _WORD.findall(text))
        return self._among(dict.fromkeys([*_QUOTED.findall(text), *(unquote(w) for w in words if "." in w)]))

    def _walk(self) -> Iterator[tuple[float, str]]:
        for top in dict.fromkeys([self._workspace, *self._own]):
            for folder, folders, names in os.walk(top):
                folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
                for name in names:
                    with suppress(OSError):  # It has just been deleted.
                        yield (path := Path(folder, name)).stat().st_mtime, str(path)

    async def newest(self) -> list[Row]:
        seen = await asyncio.to_thread(lambda: sorted(islice(self._walk(), _MOST_SEEN), reverse=True))
        return self._among(path for _, path in seen)


def named_by(team: TheTeam, author: str, text: str) -> list[Row]:
    """The files of its own that a bot on this machine names in a text."""
    bot = author.removeprefix("@")
    if bot != author and "." in text and bot in team.roster.rows:
        with suppress(RetinueError):  # The roster shows a profile that cannot be read.
            return Made(team.core, bot).named_in(text)
    return []


@router.get("/bots/{name}/files")
async def listing(name: str, team: TheTeam) -> Row:
    return {"files": await Made(team.core, team.roster.find(name)).newest()}


@router.get("/bots/{name}/file")
async def download(name: str, path: str, team: TheTeam) -> FileResponse:
    found = Made(team.core, team.roster.find(name)).find(path)
    if not found:
        raise NotFound(f"That is not a file that {name} made. Ask the bot to save it in its working folder.")
    # As anything but an attachment, a bot's page or script would count as one of ours.
    type = None if is_image(found) else "application/octet-stream"
    return FileResponse(found, filename=found.name, media_type=type)
