"""Every Hermes profile as a bot, kept current in memory so that reading the roster costs next to nothing."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from ..errors import RetinueError, StorageUnavailable
from ..hermes.home import Home
from ..hermes.profiles import MAIN, FileStamp, Profile, file_stamp, profile_names
from ..hermes.sessions import BOT_CHAT
from ..identifiers import BotName
from ..store.events import EventType
from ..store.tables import Cache
from ..turns.budgets import BUDGET_CHANGED
from ..turns.chats import CHAT_CHANGED, LastMessage
from ..turns.core import Core
from ..turns.queue import TURN_CHANGED
from ..turns.states import Activity
from ..turns.turn import Turn
from ..waiting import Poller
from ..workers.mirror import Mirror
from ..workers.pool import Pool
from . import souls
from .identities import Identities
from .models import follow_main, is_pinned

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_CHECKS = 2


@dataclass(frozen=True, kw_only=True)
class Bot:
    name: BotName
    id: str  # It stays through a rename, and a later bot of the same name has another.
    title: str
    description: str = ""
    model: str = ""
    provider: str = ""
    pinned_model: bool = False
    problem: str = ""
    activity: Activity = Activity.IDLE
    awake: bool = False
    unread: int = 0
    last: LastMessage | None = None


@dataclass(frozen=True, kw_only=True)
class RemoteBot(Bot):
    """A bot on another machine. Its `name` is `bot@machine` for good."""

    handle: str  # The shortest name that means only this bot now.
    machine: str
    online: bool
    seen: float | None


BOT_CHANGED = EventType[Bot]("bot")


class Roster:
    """The bots on this machine. It notices profiles that are made, edited, renamed or deleted, by anyone."""

    def __init__(self, core: Core, home: Home, pool: Pool, mirror: Mirror) -> None:
        self._core, self._home, self._pool, self._mirror = core, home, pool, mirror
        self._identities = Identities(core)
        self._bots: Cache[str, Bot] = Cache(core.db)
        self._described: Cache[str, Profile] = Cache(core.db)
        self._hidden: set[str] = set()
        self._folder = home.root / "profiles"
        self._folder_stamp: FileStamp | None = None
        self.edition = 0  # Grows whenever a bot comes, goes or is described anew.
        core.events.on(TURN_CHANGED, self._on_turn)
        core.events.on(CHAT_CHANGED, lambda chat: self._update(chat.id))
        core.events.on(BUDGET_CHANGED, lambda budget: self.mark(budget.bot))
        pool.on_change(lambda bot: core.db.eventually(partial(self._update, bot)))

    @property
    def bots(self) -> Mapping[str, Bot]:
        with suppress(StorageUnavailable):  # Until it can be saved, a change is not shown.
            self.refresh()
        return self._bots

    def refresh(self) -> bool:
        """Scan if a profile has come or gone, and return whether anything has changed."""
        # Bots must not be renamed or erased beneath a transaction that is at work on them.
        is_due = not self._core.db.in_transaction and self._folder_stamp != file_stamp(self._folder)
        return is_due and self.scan()

    def mark(self, name: str) -> None:
        """Note that something is on record for the bot, which must follow it through a rename."""
        if name in self._bots:
            self._identities.mark(self._described[name])

    @contextmanager
    def hide(self, name: str) -> Iterator[None]:
        """Keep a profile out of the roster while it is being made or deleted."""
        self._hidden.add(name)
        self._drop(name)
        try:
            yield
        finally:
            self._hidden.remove(name)
            self.scan()

    @property
    def taken(self) -> set[str]:
        return {*profile_names(self._home.root), *self._hidden}

    def scan(self) -> bool:
        """Compare the roster with the profiles on disk, and return whether anything has changed."""
        home, stamp = self._home, file_stamp(self._folder)
        names = [name for name in profile_names(home.root) if name not in self._hidden]
        main_changed = home.main is not self._described.get(MAIN)
        changed = {
            BotName(name): (profile, profile.read_id())
            for name in names
            if (profile := home.profile(name)) is not self._described.get(name) or main_changed
        }
        # Hermes marks a profile as deleted while it renames it too, so only a missing folder counts.
        absent = self._identities.known.keys() - names - self._hidden
        missing = [BotName(name) for name in sorted(absent) if not home.profile(name).read_id()]
        if stamp != file_stamp(self._folder):
            return self.scan()  # A rename in between would have looked like a deletion.
        if changed or missing:
            with self._core.db.transaction():
                self._apply(changed, missing)
        self._folder_stamp = stamp
        return bool(changed or missing)

    def _apply(self, changed: Mapping[BotName, tuple[Profile, str | None]], missing: list[BotName]) -> None:
        core, changes = self._core, self._identities.compare(changed, missing)
        for name in changes.deleted:
            self._drop(name)
            self.dismiss(name)
            core.erase_bot(name)
            self._identities.delete(name)
        for old, new in changes.renamed:
            self._drop(old)
            self._pool.kill(old)
            self._identities.rename(old, new)
            core.rename_bot(old, new)
        for name, (profile, id) in changed.items():
            self._describe(name, self._identities.register(profile, id).id)

    def dismiss(self, name: BotName) -> None:
        """End all the work of a bot that is going away."""
        self._core.fail_turns_of(name)
        self._pool.kill(name)

    def _drop(self, name: str) -> None:
        self._bots.pop(name, None)
        self._described.pop(name, None)
        self._next_edition()

    def _next_edition(self) -> None:
        self.edition += 1
        self._core.db.on_rollback(self._next_edition)

    def _describe(self, name: BotName, id: str) -> None:
        core, home = self._core, self._home
        try:
            home.profile(name).follow_move()
            with suppress(RetinueError):  # The main profile's own row says if that cannot be read.
                follow_main(home.profile(name), home.main, home.hermes)
            (profile := home.profile(name)).read_all()
            bot = Bot(
                name=name,
                id=id,
                title=profile.title,
                description=profile.description,
                model=profile.model,
                provider=profile.provider,
                pinned_model=is_pinned(profile),
                problem=souls.problem(profile, home.hermes),
            )
        except (RetinueError, PermissionError) as error:
            bot = Bot(name=name, id=id, title=name, problem=str(error))
        is_new = name not in self._bots
        self._described[name] = home.profile(name)
        self._next_edition()
        core.chats.ensure(name, name, title=BOT_CHAT)
        self._publish(bot)
        if is_new and (core.turns.has_any_of(name) or core.budgets.has_own(name)):
            self.mark(name)

    def _on_turn(self, turn: Turn) -> None:
        self.mark(turn.bot)
        self._update(turn.bot)

    def _update(self, name: str) -> None:
        if bot := self._bots.get(name):
            self._publish(bot)

    def _publish(self, bot: Bot) -> None:
        core, name = self._core, bot.name
        chat, awake = core.chats.get(name), name in self._pool.workers
        bot = replace(
            bot, activity=core.turns.activity(name), awake=awake, unread=chat.unread, last=chat.last
        )
        if bot != self._bots.get(name):
            self._bots[name] = bot
            core.events.emit(BOT_CHANGED, bot)

    async def _check(self) -> float:
        self.scan()
        for name, profile in list(self._described.items()):
            try:
                await self._mirror.catch_up(profile, name)
            except (RetinueError, OSError) as error:
                log.debug("Cannot read the chat of %s yet: %s", name, error)
        return _SECONDS_BETWEEN_CHECKS

    async def run(self) -> None:
        """Follow what other Hermes programs do to the profiles and their Bot Chats."""
        await Poller(self._check).run()
