"""Profile names for what people type."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import count

from anyascii import anyascii

from ..errors import Conflict, RetinueError
from ..hermes.profiles import MAIN, NAME

# As mentions, these mean someone else.
_UNUSABLE = {MAIN, "hermes", "all", "everyone", "user", "retinue"}


def profile_name(typed: str, taken: Collection[str], reserved: Collection[str]) -> str:
    """A valid name is kept as it is. Anything else is a title, from which a free name is derived."""
    typed, unusable = typed.strip().removeprefix("@"), {*_UNUSABLE, *reserved}
    if not typed:
        raise RetinueError("A bot needs a name, such as researcher or “Research Buddy”.")
    if NAME.fullmatch(typed) and typed not in unusable:
        if typed in taken:
            raise Conflict(f"There is already a bot named {typed}. Choose another name, or edit that one.")
        return typed
    stem = re.sub(r"[^a-z0-9]+", "-", anyascii(typed).lower())[:56].strip("-") or "bot"
    return free_name(f"{stem}-bot" if stem in unusable else stem, taken)


def free_name(stem: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := f"{stem}-{n}" if n > 1 else stem) not in taken)
