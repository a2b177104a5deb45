"""Everything that belongs to one Hermes profile, and who is asking for it."""

from __future__ import annotations

import logging
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .botapi import BotApi
from .catalog import Catalog
from .chats import Chats, is_direct
from .descriptions import Descriptions
from .errors import StickerError
from .inbox import Inbox
from .legacy import import_legacy
from .pack_cache import PackCache
from .packs import Packs
from .reactions import Reactions
from .settings import PLUGIN, Settings, set_command
from .store import Store

logger = logging.getLogger(__name__)

_REFRESH_TIMEOUT = 10


class Host(Protocol):
    """What the plugin needs from Hermes, for whichever profile is active when it asks."""

    def settings(self) -> Settings: ...

    def api(self) -> BotApi: ...

    def uses_status_reactions(self) -> bool: ...

    def likely_owners(self) -> list[str]: ...

    def describe_image(self, png: bytes, question: str) -> str: ...


@dataclass(frozen=True)
class Caller:
    """Where a command or a tool call comes from. Outside Telegram there is no chat."""

    chat_id: str = ""
    thread_id: int | None = None
    message_id: int | None = None
    at_terminal: bool = False

    @property
    def in_direct_chat(self) -> bool:
        return is_direct(self.chat_id)


class Profile:
    def __init__(self, home: Path, host: Host) -> None:
        folder = home / "plugin-data" / PLUGIN
        self.host = host
        self.store = Store(folder)
        self.chats = Chats(self.store)
        self.packs = Packs(self.store)
        self.pack_cache = PackCache(self.store)
        self.descriptions = Descriptions(self.store)
        self.inbox = Inbox(self.chats, self.store)
        self.reactions = Reactions(self.store)
        self.describing = threading.Lock()
        self.import_problems = import_legacy(folder, self.store)
        self._hermes_cache = home / "sticker_cache.json"
        self._loading = threading.Lock()
        self._loaded: tuple[object, Catalog] | None = None
        self._warmed: tuple[object, float] = (None, 0)

    def migrate_chat(self, old_id: str, new_id: str) -> None:
        """Carry a group's state to the id that it got as a supergroup."""
        with self.store.transaction():
            self.chats.migrate(old_id, new_id)
            self.reactions.migrate(old_id, new_id)

    def owners(self) -> list[str]:
        return list(self.host.settings().owners) or self.host.likely_owners()

    def is_owner(self, caller: Caller) -> bool:
        """Tell whether the caller has the owner's powers.

        Nobody has them in a group, where a shared turn can carry another member's id and everyone reads the
        answer.
        """
        return caller.at_terminal or (caller.in_direct_chat and caller.chat_id in self.owners())

    def require_owner(self, caller: Caller) -> None:
        if self.is_owner(caller):
            return
        if self.owners():
            raise StickerError("Only the bot's owner can do that, in a direct chat with the bot.")
        raise StickerError(f"Only the bot's owner can do that. {no_owner_message(caller)}")

    def _version(self) -> object:
        return self.store.get("revision"), self.host.settings(), self.host.api().bot_id

    def cached_catalog(self) -> Catalog:
        """The stickers in use as last fetched, without touching the network."""
        self.descriptions.adopt_hermes_cache(self._hermes_cache)
        with self._loading:
            version = self._version()
            if not self._loaded or self._loaded[0] != version:
                packs = self.packs.in_use(self.host.settings())
                previous = self._loaded[1] if self._loaded else None
                self._loaded = version, Catalog(self.store, packs, self.host.api().bot_id, previous)
            return self._loaded[1]

    def catalog(self, *, complete: bool = False) -> Catalog:
        """Return the stickers in use.

        It waits for Telegram only if no pack is cached, or if `complete` and one is missing.
        """
        api, deadline = self.host.api(), time.monotonic() + _REFRESH_TIMEOUT
        catalog = self.cached_catalog()
        # A running refresh may be for other packs, and a vanished pack can bring in the defaults.
        for _ in range(3):
            due = [pack for pack in catalog.packs if pack.is_due(api.bot_id, time.time())]
            if not due:
                break
            refresh = self.pack_cache.refresh_soon([pack.name for pack in due], api)
            if all(pack.is_cached_for(api.bot_id) for pack in due) or (catalog.stickers and not complete):
                break
            refresh.join(max(0, deadline - time.monotonic()))
            catalog = self.cached_catalog()
        return catalog

    def sync(self) -> Catalog:
        self.pack_cache.refresh(
            [pack.name for pack in self.packs.in_use(self.host.settings())], self.host.api()
        )
        return self.catalog(complete=True)

    def needs_warming(self) -> bool:
        """Return true once after each change, so that `warm` can run while the model thinks."""
        version, now = self._version(), time.monotonic()
        if version == self._warmed[0] and now < self._warmed[1]:
            return False
        self._warmed = version, now + 600
        return True

    def warm(self) -> None:
        try:
            self.catalog().index()
        except StickerError as error:
            logger.info("Stickers are not ready: %s", error)


def no_owner_message(caller: Caller) -> str:
    user_id = caller.chat_id if caller.in_direct_chat else "YOUR_TELEGRAM_USER_ID"
    return f"No owner is set. On the server, run: {set_command('owners', user_id)}"
