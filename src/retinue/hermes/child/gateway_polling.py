"""Fetches Telegram's updates so that none is lost if the gateway or the server is killed.

Telegram forgets updates once a request's `offset` confirms them. python-telegram-bot confirms them at once,
while Hermes still waits for the rest of a long message or an album. Here they are confirmed when the server
has them. The server recognises a message that comes again.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .gateway_adapters import Adapters
from .gateway_link import Link

_BATCHES = ("_pending_text_batch_tasks", "_pending_photo_batch_tasks", "_media_group_tasks")
_SECONDS_BETWEEN_CHECKS, _SECONDS_BETWEEN_FETCHES = 0.01, 0.15
_SECONDS_BETWEEN_PARTS = 1  # Telegram gives a message's time in whole seconds.


def is_gathering(adapter: Any) -> bool:
    """Whether Hermes holds updates that it has not passed on yet."""
    if not adapter._app:
        return False
    batches = (task for name in _BATCHES for task in getattr(adapter, name).values())
    return bool(adapter._app.update_queue._unfinished_tasks) or not all(task.done() for task in batches)


def _may_be_one(earlier: Any, later: Any) -> bool:
    """Whether Hermes may gather two updates into one message. A command would overtake what is gathered."""
    first, second = earlier.message, later.message
    if not first or not second:
        return True
    is_close = (second.date - first.date).total_seconds() <= _SECONDS_BETWEEN_PARTS
    return is_close and not (second.text or "").startswith("/")


class Polling:
    """For one of Hermes' Telegram adapters."""

    def __init__(self, link: Link, adapters: Adapters, adapter: Any) -> None:
        self._link, self._adapters, self._adapter = link, adapters, adapter
        self._last: Any = None  # The newest update that Hermes has been given.
        # Current Hermes notes an update as soon as it has fetched it, and would drop it when it comes again.
        if folder := getattr(adapter, "_update_receipt_dir", None):
            for receipts in folder.glob("telegram_update_receipts_*.json"):
                receipts.unlink(missing_ok=True)

    def _is_unsaved(self) -> bool:
        on_their_way = (adapter for adapter, _ in self._adapters.handing_over)
        return is_gathering(self._adapter) or id(self._adapter) in on_their_way

    def _first_burst(self, updates: Sequence[Any]) -> tuple[Any, ...]:
        """Messages that have piled up at Telegram must stay as separate as they were sent."""
        burst, last = [], self._last if is_gathering(self._adapter) else None
        for update in updates:
            if last and not _may_be_one(last, update):
                break
            burst.append(last := update)
            self._last = last
        return tuple(burst)

    async def next_updates(
        self, fetch: Callable[..., Awaitable[Sequence[Any]]], offset: int | None
    ) -> tuple[Any, ...]:
        """Without an offset, Telegram confirms nothing, and answers with all that is unconfirmed."""
        due = 0.0
        while self._is_unsaved():
            # An updater that has stopped asks once more, only to confirm what it has fetched.
            if (
                due <= time.monotonic()
                and (application := self._adapter._app)
                and application.updater.running
            ):
                new = [one for one in await fetch(offset=None, timeout=0) if one.update_id >= (offset or 0)]
                if burst := self._first_burst(new):
                    return burst
                due = time.monotonic() + _SECONDS_BETWEEN_FETCHES
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
        if self._link.is_closed:  # The server may not have taken the last ones. The gateway is about to end.
            await asyncio.sleep(_SECONDS_BETWEEN_FETCHES)
            return ()
        return self._first_burst(await fetch())
