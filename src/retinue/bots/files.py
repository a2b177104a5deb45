"""The files that a bot made. No other path can be downloaded."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from ..hermes.profiles import Profile
from ..turns.core import Core
from ..turns.payloads import is_image

# Where Hermes' tools save what they produce, under their present and their earlier names.
_OUTPUT = (
    *("cache/images", "cache/audio", "cache/videos", "cache/documents", "cache/screenshots"),
    *("image_cache", "audio_cache", "video_cache", "document_cache", "browser_screenshots"),
)
_QUOTED = re.compile(r"[`\"]([^`\"\n]{1,300}\.\w{1,8})[`\"]")
_WORD = re.compile(r"[\w~./%+-]+")
_FOLDER = re.compile(r"(?<![\w~./:-])[\w~./-]*/", re.ASCII)
_MOST_TRIED, _MOST_SEEN = 200, 20_000
_MOST_LISTED, _MOST_NAMES = 10, 1000


@dataclass(frozen=True)
class BotFile:
    name: str
    image: bool
    path: str
    size: int
    at: float


class BotFiles:
    """All files in the bot's own folders, and those that its turns wrote in a folder chosen for it."""

    def __init__(self, core: Core, profile: Profile) -> None:
        self._core, self._bot, self._root = core, profile.name, profile.root
        self._workspace = profile.workspace.resolve()
        self._own = [profile.home.resolve() / folder for folder in ("workspace", *_OUTPUT)]

    def _holds(self, path: Path) -> bool:
        own = next((folder for folder in self._own if path.is_relative_to(folder)), None)
        if not own and (path.is_relative_to(self._root.resolve()) or self._workspace not in path.parents):
            return False
        if any(part.startswith(".") for part in path.relative_to(own or self._workspace).parts):
            return False
        if own:
            return True
        return self._core.turns.was_running(
            [chat.id for chat in self._core.chats.of_bot(self._bot)], path.stat().st_mtime
        )

    def find(self, typed: str) -> Path | None:
        with suppress(OSError, ValueError, RuntimeError):  # Whatever was typed is no path.
            path = self._workspace / Path(typed).expanduser()
            if path.is_file() and self._holds(path := path.resolve()):
                return path
        return None

    def _describe(self, path: Path) -> BotFile:
        status = path.stat()
        return BotFile(path.name, is_image(path), str(path), status.st_size, status.st_mtime)

    def _among(self, names: Iterable[str]) -> list[BotFile]:
        found = dict.fromkeys(map(self.find, islice(names, _MOST_TRIED)))
        return [self._describe(path) for path in found if path]

    def named_in(self, text: str) -> list[BotFile]:
        words = (word.rstrip(".") for word in _WORD.findall(text))
        names = [*_QUOTED.findall(text), *self._listed_in(text), *(unquote(w) for w in words if "." in w)]
        return self._among(dict.fromkeys(names))

    def _listed_in(self, text: str) -> Iterator[str]:
        """Where a name has spaces, or its sentence has none, only its folder can tell where it begins."""
        for folder in islice(dict.fromkeys(["", *_FOLDER.findall(text)]), _MOST_LISTED):
            with (
                suppress(OSError, RuntimeError),
                os.scandir(self._workspace / Path(folder).expanduser()) as found,
            ):
                for path in (folder + file.name for file in islice(found, _MOST_NAMES) if "." in file.name):
                    if path in text and re.search(rf"(?a)(?<![\w./-]){re.escape(path)}(?!\.?\w)", text):
                        yield path

    def _walk(self) -> Iterator[tuple[float, str]]:
        for top in dict.fromkeys([self._workspace, *self._own]):
            for folder, folders, names in os.walk(top):
                folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
                for name in names:
                    with suppress(OSError):  # It has just been deleted.
                        yield (path := Path(folder, name)).stat().st_mtime, str(path)

    async def newest(self) -> list[BotFile]:
        seen = await asyncio.to_thread(lambda: sorted(islice(self._walk(), _MOST_SEEN), reverse=True))
        return self._among(path for _, path in seen)
