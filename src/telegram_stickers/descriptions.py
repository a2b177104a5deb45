"""What each sticker shows. Descriptions are keyed by `file_unique_id`, so they outlive packs and bots."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from .store import Store

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 600
MAX_FAILURES = 2
# Raise it when the question to the vision model changes enough to be worth `describe again`.
PROMPT = 1

Source = Literal["hermes", "vision", "owner"]

_MAY_REPLACE = {
    "hermes": [""],
    "vision": ["", "hermes", "vision"],
    "owner": ["", "hermes", "vision", "owner"],
}


class Descriptions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._adopted = 0

    def save(self, uid: str, text: str, source: Source, prompt: int = 0) -> None:
        """Store a description. The owner's own words are replaced only by the owner."""
        with self._store.transaction():
            current = self._store.run("SELECT source FROM descriptions WHERE uid = ?", uid)
            if current and current[0]["source"] not in _MAY_REPLACE[source]:
                return
            with self._store.changing_catalog():
                self._store.run(
                    "REPLACE INTO descriptions (uid, text, source, prompt) VALUES (?, ?, ?, ?)",
                    *(uid, " ".join(text.split())[:MAX_CHARACTERS], source, prompt),
                )

    def record_attempt(self, uid: str, failures: int) -> None:
        with self._store.transaction():
            self._store.run("INSERT OR IGNORE INTO descriptions (uid) VALUES (?)", uid)
            self._store.run(
                "UPDATE descriptions SET failures = failures + ?, tried_at = ? WHERE uid = ?",
                *(failures, time.time(), uid),
            )

    def to_describe(self, uids: Iterable[str], *, again: bool) -> list[str]:
        """Return the stickers that need the vision model, in the given order but earlier failures last."""
        rows = {row["uid"]: row for row in self._store.run("SELECT * FROM descriptions")}

        def needs(uid: str) -> bool:
            if uid not in rows:
                return not again
            row = rows[uid]
            outdated = row["source"] in ("hermes", "vision") and row["prompt"] < PROMPT
            return bool(row["failures"] < MAX_FAILURES and (outdated if again else not row["text"]))

        return sorted(filter(needs, uids), key=lambda uid: rows[uid]["tried_at"] if uid in rows else 0)

    def adopt_hermes_cache(self, cache: Path) -> None:
        """Import the descriptions in Hermes' sticker cache.

        Hermes describes the static stickers that people send, and those cost no vision call.
        """
        try:
            changed = cache.stat().st_mtime_ns
            if changed == self._adopted:
                return
            self._adopted = changed
            entries = json.loads(cache.read_bytes())
        except (OSError, ValueError) as error:
            logger.debug("Hermes' sticker cache was not read: %s", error)
            return
        with self._store.transaction():
            for uid, entry in entries.items() if isinstance(entries, dict) else ():
                if isinstance(entry, dict) and entry.get("description"):
                    self.save(uid, str(entry["description"]), "hermes")
