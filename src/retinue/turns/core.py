"""The parts that turns run on, wired together. Features build on this."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import RetinueError
from ..hermes.profiles import SOUL, Profile
from ..paths import data_dir, write_private
from ..store.database import Database
from ..store.events import Events
from ..store.settings import Settings
from ..workers.pool import Pool
from ..workers.worker import Worker
from .asks import Asks
from .budgets import Budgets
from .chats import Chats
from .drafts import Drafts
from .hooks import Hooks
from .inbox import Inbox
from .mirror import Mirror
from .queue import Queue
from .requests import Requests
from .turn import HERMES, RETINUE, Turn


class Core:
    def __init__(self, root: Path, hermes: dict[str, Any]) -> None:
        self.root = root
        self.hermes = hermes  # As `admin.about` describes it.
        self.db = Database(data_dir(root) / "retinue.db")
        self.events = Events(self.db)
        self.settings = Settings(self.db, self.events)
        self.hooks = Hooks()
        self.requests = Requests(self.db, self.settings)
        self.queue = Queue(self.db, self.events, self.requests, self.hooks)
        self.chats = Chats(self.db, self.events)
        self.mirror = Mirror(self.db, self.chats)
        self.drafts = Drafts(self.db, self.chats)
        self.asks = Asks(self.db, self.events)
        self.budgets = Budgets(self.db, self.events, self.settings)
        self.inbox = Inbox(self.db, self.events)
        self.pool = Pool(self.db, self.events, self.settings, hermes)
        self._profiles: dict[str, Profile] = {}
        self.hooks.finished += [self.asks.withdraw_for, self._show_ending]

    def profile(self, name: str) -> Profile:
        """The profile as it is on disk now."""
        known = self._profiles.get(name)
        self._profiles[name] = known.fresh() if known else Profile(self.root, name)
        return self._profiles[name]

    def wake(self, bot: str, spare: Collection[str] = ()) -> Worker | None:
        soul = self.profile(bot).home / SOUL
        if soul.parent.is_dir() and not soul.exists():
            # Hermes would write this as it starts, which would look like an edit and restart it.
            write_private(soul, self.hermes["default_soul"])
        return self.pool.wake(self.profile(bot), spare)

    def show_prompt(self, turn: Turn) -> None:
        """Put a turn's message in its chat, once. Hermes' copy lacks its author and has our additions."""
        shown = self.db.row("SELECT 1 FROM entries WHERE turn = ? AND role = 'user'", turn.id)
        if not shown and turn.author not in (RETINUE, HERMES):
            data = {"kind": turn.kind, "attachments": turn.data.get("attachments", [])}
            self.chats.add(turn.chat, "user", turn.author, turn.text, turn=turn.id, data=data)

    def record(self, turn: Turn, cut_short: list[str]) -> None:
        """Put a started turn in its chat, as far as it got. `cut_short` is its unfinished reply."""
        self.show_prompt(turn)
        # If Hermes' files cannot be read now, the turn must still end. The next pass copies its rows.
        with suppress(RetinueError):
            self.mirror.copy_turn(self.profile(turn.bot), turn)
        self.drafts.keep(turn, cut_short)
        self.drafts.discard(turn)

    def _show_ending(self, turn: Turn) -> None:
        if turn.detail and self.chats.find(turn.chat):
            self.show_prompt(turn)
            data = {"state": turn.state, "reason": turn.reason}
            self.chats.add(turn.chat, "notice", RETINUE, turn.detail, turn=turn.id, data=data)
