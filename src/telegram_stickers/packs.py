"""Which packs are in use."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from .settings import DEFAULT_PACKS, Settings
from .store import Store

MAX_AGE = 7 * 24 * 3600

Origin = Literal["configured", "learned", "default"]


class Pack(NamedTuple):
    name: str
    origin: Origin
    title: str = ""
    bot_id: str = ""
    synced_at: float = 0
    retry_at: float = 0
    error: str = ""

    def is_cached_for(self, bot_id: str) -> bool:
        """Tell whether this bot fetched the pack. File ids work only for the bot that fetched them."""
        return self.bot_id == bot_id

    def is_due(self, bot_id: str, now: float) -> bool:
        return now >= self.retry_at and (not self.is_cached_for(bot_id) or now - self.synced_at > MAX_AGE)


class Packs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def learned(self) -> list[str]:
        return [
            row["pack"] for row in self._store.run("SELECT pack FROM learned ORDER BY at DESC, rowid DESC")
        ]

    def chosen(self, settings: Settings) -> list[tuple[str, Origin]]:
        """Return the packs, favourite first: configured, then newly learned, or else the defaults."""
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

    def learn(self, name: str, settings: Settings) -> None:
        with self._store.transaction():
            if self._store.run("SELECT 1 FROM learned WHERE pack = ?", name) or self.is_full(settings):
                return
            with self._store.changing_catalog():
                self._store.run("INSERT INTO learned VALUES (?, ?)", name, time.time())
                self._store.run("UPDATE packs SET retry_at = 0 WHERE name = ?", name)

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
