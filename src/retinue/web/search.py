"""Finding messages in all chats."""

from __future__ import annotations

import asyncio
import re
from typing import Annotated

from fastapi import APIRouter, Query

from ..api.callers import TheTeam
from ..store.database import Database, Row

router = APIRouter()
_PAGE = 30
_READ_AT_ONCE = 2000
# A member's own chat for a room repeats what was said there.
_IN_A_SEAT = "instr(chat, ':room:')"
_BEFORE, _AFTER = 40, 140


def _holding(word: str) -> tuple[str, str]:
    """A condition and its pattern, which find the word in either case."""
    # LIKE is ten times as fast, but knows the cases of ASCII alone.
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return "entries.text LIKE ? ESCAPE '!'", "%" + re.sub("[%_!]", r"!\g<0>", word) + "%"
    cases = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    pattern = "".join("^" if forms == {"^"} else f"[{''.join(forms)}]" for forms in cases)
    return "entries.text GLOB ?", f"*{pattern}*"


def _excerpt(text: str, word: str) -> str:
    found = re.search(re.escape(word), text, re.IGNORECASE)
    start = max(0, found.start() - _BEFORE) if found else 0
    return "…" * (start > 0) + " ".join(text[start : start + _BEFORE + _AFTER].split())


async def find(db: Database, words: list[str], before: int) -> list[Row]:
    """The newest messages that hold all the words."""
    # The index knows runs of three characters. Shorter words are looked for in what it finds.
    indexed = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= 3)
    short = [_holding(word) for word in words if len(word) < 3]
    patterns = [pattern for _, pattern in short]
    source, id, condition = "entries", "id", "role IN ('user', 'assistant')"
    if indexed:
        source, id = "entry_search JOIN entries ON id = entry_search.rowid", "entry_search.rowid"
        condition = "entry_search MATCH ?"
    condition += f" AND NOT {_IN_A_SEAT}" + "".join(f" AND {holds}" for holds, _ in short)
    sql = (
        f"SELECT id, chat, author, entries.text, at FROM {source} WHERE {id} BETWEEN ? AND ? AND {condition}"
    )
    sql += f" ORDER BY {id} DESC LIMIT {_PAGE + 1}"
    newest = min(before - 1, db.scalar("SELECT coalesce(max(id), 0) FROM entries"))
    # Reading the texts themselves takes long, so the bots' work gets its turn in between.
    step = _READ_AT_ONCE if patterns else 1 << 62
    rows: list[Row] = []
    for top in range(newest, 0, -step):
        rows += db.rows(sql, top - step + 1, top, *filter(None, [indexed]), *patterns)
        if len(rows) > _PAGE:
            break
        await asyncio.sleep(0)
    return rows


@router.get("/search")
async def search(
    q: Annotated[str, Query(max_length=200)],
    team: TheTeam,
    before: Annotated[int, Query(ge=0, le=1 << 62)] = 1 << 62,
) -> Row:
    words = q.replace("\0", " ").split()
    rows = await find(team.core.db, words, before) if words else []
    hits = [row | {"text": _excerpt(row["text"], words[0])} for row in rows[:_PAGE]]
    return {"hits": hits, "more": len(rows) > _PAGE}
