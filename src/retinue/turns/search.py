"""Searching the messages of all chats. `store/search.py` decides what the index holds."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence

from ..identifiers import ROOM_PREFIX
from .core import Core
from .entries import Entry

_SEARCHED_AT_ONCE = 2000
_ALL_AT_ONCE = 1 << 62
_SEARCHED = "coalesce(searched, entries.text)"


def _holding(word: str) -> tuple[str, str]:
    """A condition and its pattern, which find the word in either case."""
    # LIKE is ten times as fast, but knows the cases of ASCII alone.
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return f"{_SEARCHED} LIKE ? ESCAPE '!'", "%" + re.sub("[%_!]", r"!\g<0>", word) + "%"
    cases = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    pattern = "".join("^" if forms == {"^"} else f"[{''.join(forms)}]" for forms in cases)
    return f"{_SEARCHED} GLOB ?", f"*{pattern}*"


async def search(core: Core, words: Sequence[str], before: int, limit: int) -> list[Entry]:
    """The newest messages that hold all the words."""
    # The index knows runs of three characters. Shorter words are looked for in what it finds.
    indexed = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= 3)
    short = [_holding(word) for word in words if len(word) < 3]
    source, id, condition = "entries", "id", "(role IN ('user', 'assistant') OR searched IS NOT NULL)"
    if indexed:
        source, id = "entry_search JOIN entries ON id = entry_search.rowid", "entry_search.rowid"
        condition = "entry_search MATCH ?"
    # A member's own chat for a room repeats what was said there.
    condition += f" AND NOT instr(chat, ':{ROOM_PREFIX}')" + "".join(f" AND {holds}" for holds, _ in short)
    sql = f"SELECT id FROM {source} WHERE {id} BETWEEN ? AND ? AND {condition} ORDER BY {id} DESC LIMIT ?"
    values = [*filter(None, [indexed]), *(pattern for _, pattern in short), limit]
    newest = min(before - 1, core.db.value("SELECT coalesce(max(id), 0) FROM entries"))
    # Reading the texts themselves takes long, so the bots' work gets its turn in between.
    step = _SEARCHED_AT_ONCE if short else _ALL_AT_ONCE
    ids: list[int] = []
    for top in range(newest, 0, -step):
        ids += core.db.column(sql, top - step + 1, top, *values)
        if len(ids) >= limit:
            break
        await asyncio.sleep(0)
    return core.entries.with_ids(ids[:limit])[::-1]
