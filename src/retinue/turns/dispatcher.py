"""Hands queued turns to their executors, stops them, and sees that none is left started with no executor."""

from __future__ import annotations

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import partial

from ..errors import RetinueError
from ..identifiers import BotName, ChatId
from ..store.settings import SETTINGS_CHANGED
from ..waiting import Backoff, Poller, Tasks
from .chats import DiscardedChat
from .core import CHATS_DELETED, Core
from .live import Snapshot
from .queue import TURN_CHANGED
from .states import STARTED
from .turn import Turn

log = logging.getLogger(__name__)
TurnFilter = Callable[[Turn], bool]
# How many of the turns that wait for a worker are told their number in the line.
NUMBERED_IN_LINE = 20
_SECONDS_BETWEEN_CHECKS = 2
_SECONDS_WHILE_BEHIND = 0.1


class Executor(ABC):
    """Runs turns of some kind, and ends each with `Queue.finish`.

    When anyone else has finished a turn, its executor must stop what it still runs for it.
    """

    def __init__(self) -> None:
        self._ready_listeners: list[Callable[[], object]] = []

    @abstractmethod
    def accepts(self, turn: Turn) -> bool:
        """Whether this is the executor for the turn."""

    @abstractmethod
    def start(self, turns: Sequence[Turn]) -> None:
        """Start those of the turns that there is room for, oldest first. The others are offered again."""

    @abstractmethod
    def is_running(self, turn: Turn) -> bool:
        """Whether something alive is at work on the turn. A queued turn can be in hand too."""

    @abstractmethod
    async def stop(self, chosen: TurnFilter) -> None:
        """Stop the chosen turns, and return when none of them can make another model call."""

    @abstractmethod
    def recover(self, turn: Turn) -> None:
        """Settle a started turn that nothing runs: finish it, or queue it again if it has done nothing."""

    @abstractmethod
    async def close(self) -> None:
        """End all work, because the server is ending."""

    def live(self) -> list[Snapshot]:
        """What each running turn has said and done so far."""
        return []

    def wake(self, bot: BotName, chat: ChatId) -> bool:
        """Get a chat ready ahead of its turn, if its bot is this executor's and there is room."""
        return False

    async def delete_session(self, chat: DiscardedChat) -> bool:
        """Delete the Hermes session of a deleted chat. Returns False if its bot is not this executor's."""
        return False

    def on_ready(self, listener: Callable[[], object]) -> None:
        """Call `listener` whenever there may be room for another turn."""
        self._ready_listeners.append(listener)

    def notify_ready(self) -> None:
        for listener in self._ready_listeners:
            listener()


class Dispatcher:
    """A turn goes to the first of the executors that accepts it."""

    def __init__(self, core: Core, executors: Sequence[Executor]) -> None:
        self._core, self._executors = core, executors
        self._poller = Poller(self.check)
        self._day = ""
        self._deletions: dict[ChatId, asyncio.Event] = {}  # Each is set once it has been tried.
        self._tasks = Tasks()
        core.events.after([TURN_CHANGED, SETTINGS_CHANGED], self._poller.poke)
        core.events.after([CHATS_DELETED], self._delete_sessions)
        for executor in executors:
            executor.on_ready(self._poller.poke)

    def _executor(self, turn: Turn) -> Executor:
        return next(executor for executor in self._executors if executor.accepts(turn))

    def recover(self) -> None:
        """Settle what an earlier server left unfinished."""
        self._core.asks.withdraw_unawaited()
        self._recover_abandoned()
        self._delete_sessions()

    async def run(self) -> None:
        await self._poller.run()

    async def close(self) -> None:
        await self._tasks.cancel()
        await asyncio.gather(*(executor.close() for executor in self._executors))

    def check(self) -> float:
        """Do all that is due, and return the seconds until the next check. An idle check writes nothing."""
        core = self._core
        core.db.check_writable()
        if core.db.is_behind:  # A Stop may be among what is not yet on record.
            return _SECONDS_WHILE_BEHIND
        self._recover_abandoned()
        if self._day != (day := str(self._core.settings.today())):
            core.release_affordable()
            self._day = day
        self._start_next()
        return _SECONDS_BETWEEN_CHECKS

    def _recover_abandoned(self) -> None:
        core = self._core
        core.queue.announce_others_changes()
        for turn in core.turns.in_states(*STARTED):
            if not (executor := self._executor(turn)).is_running(turn):
                with core.db.transaction():
                    # Its executor may have been another process, which has just ended it.
                    if (now := core.turns.get(turn.id)).is_started and not executor.is_running(now):
                        executor.recover(now)

    def _start_next(self) -> None:
        offered: dict[Executor, list[Turn]] = {executor: [] for executor in self._executors}
        for turn in self._core.turns.next_in_line():
            if (turn.progress.retry_at or 0) > time.time():
                continue
            if not (executor := self._executor(turn)).is_running(turn) and not self._is_held(turn):
                offered[executor].append(turn)
        for executor, turns in offered.items():
            executor.start(turns)

    def _is_held(self, turn: Turn) -> bool:
        """One that is far back in a line is checked as it moves up, and anyway before each model call."""
        far_back = (turn.progress.position or 0) > NUMBERED_IN_LINE
        return not far_back and self._core.hold_if_over_budget(turn)

    async def stop(self, requests: Collection[str]) -> None:
        """End everything that these requests have caused, and return when none of it runs."""
        # What runs is stopped at once, even if the disk is too full to record that.
        for request in requests:
            self._core.db.eventually(partial(self._core.queue.cancel, request))
        await self._stop(lambda turn: turn.request in requests)

    async def stop_turns(self, turns: Collection[Turn]) -> None:
        """End these turns, and leave the rest of their requests alone."""
        ids = {turn.id for turn in turns}
        self._core.db.eventually(lambda: self._core.queue.skip(turns))
        await self._stop(lambda turn: turn.id in ids)

    async def _stop(self, chosen: TurnFilter) -> None:
        await asyncio.gather(*(executor.stop(chosen) for executor in self._executors))

    def live(self) -> list[Snapshot]:
        return [snapshot for executor in self._executors for snapshot in executor.live()]

    def wake(self, bot: str, chat: str) -> bool:
        """Get a chat ready ahead of its turn, if that keeps no queued turn from a worker."""
        return any(executor.wake(BotName(bot), ChatId(chat)) for executor in self._executors)

    def _delete_sessions(self) -> None:
        for chat in self._core.chats.discarded():
            if chat.id not in self._deletions:
                self._deletions[chat.id] = asyncio.Event()
                self._tasks.start(self._delete_session(chat.id))

    async def _delete_session(self, id: ChatId) -> None:
        chats, backoff = self._core.chats, Backoff(1, 60)
        # It is read anew for each try, since its bot may have been renamed or deleted.
        while chat := next((chat for chat in chats.discarded() if chat.id == id), None):
            try:
                for executor in self._executors:
                    if await executor.delete_session(chat):
                        break
                await self._core.db.retry(partial(chats.confirm_discarded, chat))
            except (RetinueError, OSError) as error:
                log.info("The session of %s is not deleted yet: %s", id, error)
                self._deletions[id].set()
                await asyncio.sleep(backoff.next())
        self._deletions.pop(id).set()

    async def sessions_deleted(self) -> None:
        """Wait until the session of each deleted chat is gone, or has been put off until later."""
        for tried in list(self._deletions.values()):
            await tried.wait()
