"""Telling a command from a message."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

_COMMAND = re.compile(r"/(\w[\w-]{0,99})(?:\s+|\Z)")
# The person may mean a folder of another machine than the server's.
_FOLDERS = re.compile(
    "bin|boot|data|dev|etc|home|lib|media|mnt|opt|private|proc|root|run|sbin|srv|sys|tmp|usr|var"
    "|Applications|Library|System|Users|Volumes"
)


@dataclass(frozen=True)
class Invocation:
    typed: str  # The word after the slash.
    argument: str

    @property
    def name(self) -> str:
        """Telegram allows no hyphen in a command, so an underscore stands for one."""
        return "/" + self.typed.lower().replace("_", "-")

    @property
    def may_be_text(self) -> bool:
        """Whether it is a folder or a number, if no command has that name."""
        is_folder = bool(_FOLDERS.fullmatch(self.typed)) or os.path.lexists(f"/{self.typed}")
        return is_folder or not any(map(str.isalpha, self.typed))


def parse(text: str) -> Invocation | None:
    """None for a message, which may begin with a path such as `/etc/hosts` or `/notes.md`."""
    found = _COMMAND.match(text)
    return Invocation(found[1], text[found.end() :]) if found else None
