"""What a profile remembers, read from its files and changed through Hermes."""

from __future__ import annotations

from typing import Literal

from . import admin
from .documents import read_text
from .profiles import Profile

Target = Literal["memory", "user"]
SEPARATOR = "\n§\n"


def read(profile: Profile, target: Target) -> list[str]:
    entries = read_text(profile.home / "memories" / f"{target.upper()}.md").split(SEPARATOR)
    return list(dict.fromkeys(filter(None, map(str.strip, entries))))


async def change(profile: Profile, target: Target, old: str, new: str) -> None:
    await admin.call(profile.home, "memories.change", target=target, old=old, new=new)
