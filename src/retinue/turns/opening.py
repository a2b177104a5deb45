"""Having a chat open in its worker, as it is on disk."""

from __future__ import annotations

from contextlib import suppress

from ..errors import RetinueError
from ..hermes.rpc import Gone, Refused
from ..workers.worker import Worker
from .core import Core


async def open_chat(core: Core, worker: Worker, id: str) -> None:
    backend = await worker.backend()
    async with worker.opening:
        if backend.is_running(id):
            return
        await core.mirror.catch_up(worker.profile, id)
        previous = core.queue.last_started(id)
        # A prompt from another program may be unanswered only because it is still running.
        unanswered = bool(previous and previous.state != "done" and core.chats.last_prompt_is_ours(id))
        current = backend.is_open(id) and id not in core.mirror.changed_elsewhere
        if current and not (unanswered and await backend.ends_unanswered(id)):
            return
        core.mirror.changed_elsewhere.discard(id)
        chat = core.chats.get(id)
        refresh = chat["stamp"] != worker.stamp
        await backend.open(id, chat["title"], chat["session"], refresh=refresh, unanswered=unanswered)
        core.db.update("chats", id, {"stamp": worker.stamp})
        await core.mirror.catch_up(worker.profile, id)


async def open_early(core: Core, worker: Worker, id: str) -> None:
    with suppress(Gone, Refused, RetinueError):  # The turn itself will meet the same, and report it.
        if not (await worker.backend()).is_open(id):
            await open_chat(core, worker, id)
