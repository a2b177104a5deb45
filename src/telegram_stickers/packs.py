"""Which packs are in use, and keeping a copy of their sticker lists."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from .botapi import BotApi
from .errors import Refused, RetryAfter, TelegramError
from .settings import DEFAULT_PACKS, Settings
from .store import Store

logger = logging.getLogger(__name__)

MAX_AGE = 7 * 24 * 3600
_RETRY_OUTAGE, _RETRY_REFUSAL = 30, 3600
_AT_ONCE = 4
_SAVE_STICKER = """
    INSERT INTO stickers (pack, number, uid, emoji, file_id, preview) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (pack, uid) DO UPDATE
    SET emoji = excluded.emoji, file_id = excluded.file_id, preview = excluded.preview, present = 1
"""

Origin = Literal["configured", "learned", "default"]


class Pack(NamedTuple):
    name: str
    origin: Origin
    title: str = ""
    bot_id: str = ""
    synced_at: float = 0
    retry_at: float = 0
    error: str = ""

    def serves(self, bot_id: str) -> bool:
        """File ids work only for the bot that fetched them."""
        return self.bot_id == bot_id

    def is_due(self, bot_id: str, now: float) -> bool:
        return now >= self.retry_at and (not self.serves(bot_id) or now - self.synced_at > MAX_AGE)


class Listed(NamedTuple):
    """A sticker as its pack lists it. `preview` is the file id of a still picture, if there is one."""

    uid: str
    emoji: str
    file_id: str
    preview: str
    number: int | None = None


def _listed(sticker: dict[str, Any]) -> Listed:
    moves = sticker.get("is_animated") or sticker.get("is_video")
    still = sticker.get("thumbnail", {}) if moves else sticker
    return Listed(
        sticker["file_unique_id"], sticker.get("emoji", ""), sticker["file_id"], still.get("file_id", "")
    )


class Packs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._refreshing: threading.Thread | None = None
        self._starting = threading.Lock()

    def learned(self) -> list[str]:
        return [
            row["pack"] for row in self._store.run("SELECT pack FROM learned ORDER BY at DESC, rowid DESC")
        ]

    def chosen(self, settings: Settings) -> list[tuple[str, Origin]]:
        """Favourite first: configured, then learned from the newest, or else the defaults."""
        chosen: list[tuple[str, Origin]] = [(name, "configured") for name in settings.packs]
        if settings.learn_packs:
            chosen += [(name, "learned") for name in self.learned()]
        if not chosen and settings.default_packs:
            dropped = self._store.get("dropped_defaults", [])
            chosen = [(name, "default") for name in DEFAULT_PACKS if name not in dropped]
        return chosen

    def in_use(self, settings: Settings) -> list[Pack]:
        cached = {row["name"].lower(): row for row in self._store.run("SELECT * FROM packs")}
        packs: dict[str, Pack] = {}
        for name, origin in self.chosen(settings):
            spelled, *rest = cached.get(name.lower(), [name])
            packs.setdefault(name.lower(), Pack(spelled, origin, *rest))
        return list(packs.values())

    def is_full(self, settings: Settings) -> bool:
        return 0 < settings.max_learned_packs <= len(self.learned())

    def learn(self, name: str, settings: Settings) -> bool:
        """Whether the pack is now among the learned ones."""
        with self._store.changing_catalog():
            known = bool(self._store.run("SELECT 1 FROM learned WHERE pack = ?", name))
            if known or self.is_full(settings):
                return known
            self._store.run("INSERT INTO learned VALUES (?, ?)", name, time.time())
            self._store.run("UPDATE packs SET retry_at = 0 WHERE name = ?", name)
            return True

    def remove(self, packs: Iterable[Pack], settings: Settings) -> None:
        """Stop using learned or default packs. Their sticker lists stay, so that ids never change meaning."""
        with self._store.changing_catalog():
            dropped = set(self._store.get("dropped_defaults", []))
            for pack in packs:
                if pack.origin == "default":
                    dropped.update(name for name in DEFAULT_PACKS if name.lower() == pack.name.lower())
                    continue
                self._store.run("DELETE FROM learned WHERE pack = ?", pack.name)
                # Someone who removes their last pack is not asking for four others.
                if not settings.packs and not self.learned():
                    dropped.update(DEFAULT_PACKS)
            self.drop_defaults(dropped)

    def drop_defaults(self, names: Iterable[str]) -> None:
        with self._store.changing_catalog():
            self._store.set("dropped_defaults", sorted(names))

    def save(self, name: str, title: str, bot_id: str, stickers: Sequence[Listed], synced_at: float) -> None:
        """A sticker keeps its number for good, and a new one gets a number that none has had."""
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
            except Refused as error:
                self._failed(name, error)
            except TelegramError as error:
                outage.append(error)
                self._failed(name, error)

        with ThreadPoolExecutor(_AT_ONCE, "stickers-refresh") as pool:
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
            raise Refused("It holds custom emoji or masks, not stickers.")
        self.save(found["name"], found["title"], api.bot_id, [*map(_listed, found["stickers"])], time.time())

    def _failed(self, name: str, error: TelegramError) -> None:
        logger.info("A sticker pack was not loaded: %s", error)
        delay = _RETRY_REFUSAL if isinstance(error, Refused) else _RETRY_OUTAGE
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
