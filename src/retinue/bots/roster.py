"""Every Hermes profile as a row, kept current in memory so that reading the roster costs next to nothing."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..checks import comparable
from ..errors import NotFound, RetinueError
from ..hermes.profiles import MAIN, Profile, file_stamp, profile_names
from ..hermes.sessions import BOT_CHAT
from ..store.database import Row
from ..turns.core import Core
from ..turns.states import BUSIEST_FIRST
from . import souls
from .models import follow_main, is_pinned

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2


def _describe(profile: Profile, hermes: dict[str, Any]) -> Row:
    try:
        profile.read_all()
        fields = {name: getattr(profile, name) for name in ("title", "description", "model", "provider")}
        return fields | {"pinned_model": is_pinned(profile), "problem": souls.problem(profile, hermes)}
    except RetinueError as error:
        blank = {"description": "", "model": "", "provider": "", "pinned_model": False}
        return blank | {"title": profile.name, "problem": str(error)}


class Roster:
    """Events: `bot` with the whole row, and `bot.removed`."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._rows: dict[str, Row] = {}
        self._described: dict[str, Profile] = {}
        self._withheld: set[str] = set()
        self._folder = core.root / "profiles"
        self._folder_stamp: Any = None
        self.edition = 0  # Grows whenever a bot comes, goes or is described anew.
        core.events.on("turn", lambda turn: self.update(turn["bot"]))
        core.events.on("chat", lambda chat: self.update(chat["id"]))

    @property
    def rows(self) -> dict[str, Row]:
        if self._folder_stamp != file_stamp(self._folder):
            self.scan()
        return self._rows

    def find(self, typed: str) -> str:
        """The name of the bot that has this name, or alone has this title."""
        wanted = comparable(typed).removeprefix("@")
        if wanted in self.rows:
            return wanted
        titled = [name for name, row in self._rows.items() if comparable(row["title"]) == wanted]
        if len(titled) == 1 or wanted == "hermes":
            return MAIN if wanted == "hermes" else titled[0]
        if titled:
            raise NotFound(f"Several bots are titled {typed!r}. Use one of: {', '.join(titled)}.")
        raise NotFound(f"There is no bot {typed!r}. `retinue bots` lists them; `retinue bot new` makes one.")

    @contextmanager
    def withhold(self, name: str) -> Iterator[None]:
        """Keep a profile out of the roster while it is being made or deleted."""
        self._withheld.add(name)
        self.edition += 1
        self._rows.pop(name, None)
        try:
            yield
        finally:
            self._withheld.remove(name)
            self.scan()

    @property
    def taken(self) -> set[str]:
        return {*profile_names(self._core.root), *self._withheld}

    def scan(self) -> None:
        """Notice profiles that were made, edited or removed, by anyone."""
        core = self._core
        self._folder_stamp = file_stamp(self._folder)
        names = [name for name in profile_names(core.root) if name not in self._withheld]
        main_changed = core.profile(MAIN) is not self._described.get(MAIN)
        with core.db.transaction():
            for name in names:
                if main_changed:
                    follow_main(core.profile(name), core.profile(MAIN), core.hermes)
                profile = core.profile(name)
                if name not in self._rows or profile is not self._described[name]:
                    self._described[name] = profile
                    self.edition += 1
                    core.chats.ensure(name, name, title=BOT_CHAT)
                    self._publish(name, _describe(profile, core.hermes))
            known = {
                row["bot"]
                for row in core.db.rows("SELECT bot FROM chats WHERE bot = id AND bot NOT LIKE '%@%'")
            }
            for name in known.difference(names, self._withheld):
                self._forget(name)

    def update(self, name: str) -> None:
        if name in self._rows:
            self._publish(name, {})

    def _publish(self, name: str, described: Row) -> None:
        core = self._core
        chat = core.chats.get(name)
        has = "SELECT 1 FROM turns WHERE state = ? AND bot = ? LIMIT 1"
        activity = next((s for s in BUSIEST_FIRST if core.db.row(has, s, name)), "idle")
        state = {"activity": activity, "awake": name in core.pool.workers}
        row = self._rows.get(name, {"name": name}) | described | state
        row |= {"unread": chat["unread"], "last": chat["last"]}
        if row != self._rows.get(name):
            self._rows[name] = row
            core.events.emit("bot", row)

    def dismiss(self, name: str) -> None:
        """End what waits for a bot that is going away. Whoever asked it is told."""
        for turn in self._core.queue.in_states(["queued", "held"], "bot = ?", name):
            self._core.queue.finish(turn.id, "failed", "deleted", f"The bot {name} was deleted.")
        if worker := self._core.pool.workers.get(name):
            self._core.pool.retire(worker, kill=True)

    def _forget(self, name: str) -> None:
        self._rows.pop(name, None)
        self.edition += 1
        self.dismiss(name)
        self._core.budgets.set_daily(name, None, None)  # A new bot may get the name.
        self._core.db.run("DELETE FROM chats WHERE bot = ?", name)
        # The rows stay, for the requests that other bots took part in.
        self._core.db.run("UPDATE turns SET text = '', reply = '' WHERE bot = ?", name)
        self._core.events.emit("bot.removed", {"name": name})

    async def run(self) -> None:
        """Follow what other Hermes programs do to the profiles and their Bot Chats."""
        while True:
            for name in list(self._rows):
                try:
                    await self._core.mirror.catch_up(self._described[name], name)
                except (RetinueError, OSError) as error:
                    log.debug("Cannot read the chat of %s yet: %s", name, error)
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            self.scan()
