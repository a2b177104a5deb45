"""A cache of each pack's sticker list."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from .botapi import BotApi
from .errors import BadRequest, RetryAfter, TelegramError
from .store import Store

logger = logging.getLogger(__name__)

_RETRY_OUTAGE, _RETRY_REFUSAL = 30, 3600
_CONCURRENCY = 4
_SAVE_STICKER = """
    INSERT INTO stickers (pack, number, uid, emoji, file_id, preview) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (pack, uid) DO UPDATE
    SET emoji = excluded.emoji, file_id = excluded.file_id, preview = excluded.preview, present = 1
"""


class PackItem(NamedTuple):
    """A sticker as its pack lists it. `preview` is the file id of a still picture, if there is one."""

    uid: str
    emoji: str
    file_id: str
    preview: str
    number: int | None = None


def _pack_item(sticker: dict[str, Any]) -> PackItem:
    moves = sticker.get("is_animated") or sticker.get("is_video")
    still = sticker.get("thumbnail", {}) if moves else sticker
    return PackItem(
        sticker["file_unique_id"], sticker.get("emoji", ""), sticker["file_id"], still.get("file_id", "")
    )


class PackCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._refreshing: threading.Thread | None = None
        self._starting = threading.Lock()

    def save(
        self, name: str, title: str, bot_id: str, stickers: Sequence[PackItem], synced_at: float
    ) -> None:
        """Store a pack's sticker list.

        A sticker keeps its number for good, and a new one gets a number that none has had.
        """
        run = self._store.run
        with self._store.changing_catalog():
            run(
                "REPLACE INTO packs (name, title, bot_id, synced_at) VALUES (?, ?, ?, ?)",
                name,
                title,
                bot_id,
                synced_at,
            )
            run("UPDATE stickers SET present = 0 WHERE pack = ?", name)
            numbers = dict(map(tuple, run("SELECT uid, number FROM stickers WHERE pack = ?", name)))
            highest = max(numbers.values(), default=0)
            for uid, emoji, file_id, preview, wanted in stickers:
                highest = max(highest + (uid not in numbers), wanted or 0)
                run(_SAVE_STICKER, name, numbers.setdefault(uid, highest), uid, emoji, file_id, preview)

    def refresh(self, names: Sequence[str], api: BotApi) -> None:
        """Fetch these packs. A pack that fails keeps its copy, and records why."""
        outage: list[TelegramError] = []

        def fetch(name: str) -> None:
            if outage:
                self._failed(name, outage[0])
                return
            try:
                self._fetch(name, api)
            except BadRequest as error:
                self._failed(name, error)
            except TelegramError as error:
                outage.append(error)
                self._failed(name, error)

        with ThreadPoolExecutor(_CONCURRENCY, "stickers-refresh") as pool:
            list(pool.map(fetch, names))

    def refresh_soon(self, names: Sequence[str], api: BotApi) -> threading.Thread:
        """Refresh in the background, unless that is already going on. Returns the thread, to wait for."""

        def refresh() -> None:
            with suppress(RuntimeError):  # The process is exiting, and starts no more threads.
                self.refresh(names, api)

        with self._starting:
            if not (self._refreshing and self._refreshing.is_alive()):
                self._refreshing = threading.Thread(target=refresh, name="stickers-refresh", daemon=True)
                self._refreshing.start()
            return self._refreshing

    def _fetch(self, name: str, api: BotApi) -> None:
        found = api.call("getStickerSet", name=name)
        if found.get("sticker_type", "regular") != "regular":
            raise BadRequest("It holds custom emoji or masks, not stickers.")
        self.save(
            found["name"], found["title"], api.bot_id, [*map(_pack_item, found["stickers"])], time.time()
        )

    def _failed(self, name: str, error: TelegramError) -> None:
        logger.info("A sticker pack was not loaded: %s", error)
        delay = _RETRY_REFUSAL if isinstance(error, BadRequest) else _RETRY_OUTAGE
        with self._store.changing_catalog():
            self._store.run("INSERT OR IGNORE INTO packs (name) VALUES (?)", name)
            self._store.run(
                "UPDATE packs SET error = ?, retry_at = ? WHERE name = ?",
                *(
                    str(error),
                    time.time() + (error.seconds if isinstance(error, RetryAfter) else delay),
                    name,
                ),
            )
            if "STICKERSET_INVALID" in str(error):
                self._store.run("UPDATE packs SET bot_id = '' WHERE name = ?", name)
                self._store.run("DELETE FROM learned WHERE pack = ?", name)
