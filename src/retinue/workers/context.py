"""What every turn on a worker works with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..hermes.home import Home
from ..turns.chats import RESTORED
from ..turns.core import Core
from ..turns.states import State
from .mirror import Mirror
from .pool import Pool
from .worker import Worker


@dataclass(frozen=True)
class ExecutionContext:
    core: Core
    home: Home
    pool: Pool
    mirror: Mirror
    refresh_bots: Callable[[], object]  # Notices profiles that have been deleted or renamed.

    async def open_chat(self, worker: Worker, id: str) -> None:
        """Have the chat open in its worker, as its session and its profile are on disk."""
        backend, core = await worker.backend(), self.core
        async with worker.opening:
            if backend.is_running(id):
                return
            await self.mirror.catch_up(profile := self.home.profile(worker.bot), id)
            previous = core.turns.last_started(id)
            # A prompt from another program may be unanswered only because it is still running.
            unanswered = core.chats.get(id).stamp == RESTORED or bool(
                previous and previous.state is not State.DONE and core.entries.last_prompt_is_ours(id)
            )
            current = worker.open_stamps.get(id) == profile.stamp and id not in self.mirror.changed_elsewhere
            if backend.is_open(id) and current and not (unanswered and await backend.ends_unanswered(id)):
                return
            if profile.stamp != worker.profile.stamp:
                await backend.reload_keys(worker.profile.env.keys() - profile.env.keys())
                worker.profile = profile
            self.mirror.changed_elsewhere.discard(id)
            chat = core.chats.get(id)
            refresh = chat.stamp != profile.stamp
            await backend.open(id, chat.title, chat.session, refresh=refresh, unanswered=unanswered)
            worker.open_stamps[id] = profile.stamp
            if refresh:
                core.chats.note_stamp(id, profile.stamp)
            await self.mirror.catch_up(profile, id)
