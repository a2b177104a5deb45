"""Finding messages in all chats."""

from __future__ import annotations

import re
from typing import Annotated

from fastapi import APIRouter, Query

from ..api.callers import TheTeam
from ..store.database import Database, Row

router = APIRouter()
_PAGE = 30
# A member's own chat for a room repeats what was said there.
_IN_A_SEAT = "instr(chat, ':room:')"
_BEFORE, _AFTER = 40, 140


def _glob(word: str) -> str:
    """A pattern that finds the word in either case. SQLite's own LIKE knows the cases of ASCII alone."""
    cases = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    return "*" + "".join("^" if forms == {"^"} else f"[{''.join(forms)}]" for forms in cases) + "*"


def _excerpt(text: str, word: str) -> str:
    found = re.search(re.escape(word), text, re.IGNORECASE)
    start = max(0, found.start() - _BEFORE) if found else 0
    return "…" * (start > 0) + " ".join(text[start : start + _BEFORE + _AFTER].split())


def find(db: Database, words: list[str], before: int) -> list[Row]:
    """The newest messages that hold all the words."""
    # The index knows runs of three characters. Shorter words are looked for in what it finds.
    indexed = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= 3)
    patterns = [_glob(word) for word in words if len(word) < 3]
    source, id, condition = "entries", "id", "role IN ('user', 'assistant')"
    if indexed:
        source, id = "entry_search JOIN entries ON id = entry_search.rowid", "entry_search.rowid"
        condition = "entry_search MATCH ?"
    condition += " AND entries.text GLOB ?" * len(patterns)
    return db.rows(
        f"SELECT id, chat, author, entries.text, at FROM {source}"
        f" WHERE {id} < ? AND {condition} AND NOT {_IN_A_SEAT} ORDER BY {id} DESC LIMIT {_PAGE + 1}",
        before,
        *filter(None, [indexed]),
        *patterns,
    )


@router.get("/search")
async def search(
    q: Annotated[str, Query(max_length=200)],
    team: TheTeam,
    before: Annotated[int, Query(ge=0, le=1 << 62)] = 1 << 62,
) -> Row:
    words = q.replace("\0", " ").split()
    rows = find(team.core.db, words, before) if words else []
    hits = [row | {"text": _excerpt(row["text"], words[0])} for row in rows[:_PAGE]]
    return {"hits": hits, "more": len(rows) > _PAGE}
