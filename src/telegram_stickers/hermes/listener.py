"""Handlers inside Hermes' Telegram adapter.

Hermes' hooks miss every message that arrives during a turn, and group messages that are not for the bot.
Pacing has to count those, and learning has to see them. No hook reports the ids of the bot's own messages,
which tell whether a reaction is meant for the bot.
"""

from __future__ import annotations

import asyncio
import logging
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ..botapi import topic_of
from ..errors import StickerError
from ..profiles import Profile
from ..reactions import MessageKey
from .gateway import read_message, running_gateway

logger = logging.getLogger(__name__)

COMMAND = re.compile(r"/stickers(?:@(?P<bot>\w+))?(?:\s+(?P<arguments>.*))?", re.DOTALL | re.IGNORECASE)

# python-telegram-bot runs one handler from each group, lowest first. Hermes' own are in group 0.
_GROUP = -7301
_STARTUP_SECONDS = 180


def _is_busy(adapter: Any, message: Any) -> bool:
    """Whether this message's session is in a turn. Its key ends with the chat, then any topic and user."""
    if not hasattr(adapter, "_handle_command"):
        return False
    own = {str(message.message_thread_id or 1), str(getattr(message.from_user, "id", ""))}
    tails = (f"{key}:".partition(f":{message.chat.id}:") for key in getattr(adapter, "_active_sessions", ()))
    return any(found and set(tail.split(":")[:-1]) <= own for _, found, tail in tails)


async def _deliver_later(earlier: asyncio.Task[None] | None, adapter: Any, update: Any, context: Any) -> None:
    """Pass a command to Hermes once the chat's turn has ended.

    During a turn, Hermes would hand a plugin's command to the model as text.
    """
    if earlier:
        await asyncio.wait([earlier])
    while _is_busy(adapter, update.message):
        await asyncio.sleep(0.1)
    await adapter._handle_command(update, context)


def _watch_results(request: Any, callback: Callable[[object], None]) -> None:
    """Pass the result of each of the adapter's Bot API calls to `callback`, in place of any earlier one."""
    original: Any = getattr(request, "_unwatched_class", type(request))

    async def post(self: Any, *arguments: Any, **keywords: Any) -> object:
        result = await original.post(self, *arguments, **keywords)
        callback(result)
        return result

    # A request has slots, so its method can be replaced only through its class.
    members = {"__slots__": (), "post": post, "_unwatched_class": original}
    request.__class__ = type(original.__name__, (original,), members)


def _record_received(message: Any, profile: Profile) -> None:
    if message.migrate_to_chat_id:
        profile.migrate_chat(str(message.chat.id), str(message.migrate_to_chat_id))
    elif message.migrate_from_chat_id:
        profile.migrate_chat(str(message.migrate_from_chat_id), str(message.chat.id))
    else:
        profile.inbox.add(read_message(message))


def _record_sent(bot_id: str, message: Mapping[str, Any], profile: Profile) -> None:
    key = MessageKey(bot_id, str(message["chat"]["id"]), message["message_id"])
    text = message.get("text") or message.get("caption") or ""
    profile.reactions.record_sent(key, topic_of(message), text=text)


def _record_reaction(bot_id: str, change: Any, profile: Profile) -> None:
    key = MessageKey(bot_id, str(change.chat.id), change.message_id)
    emojis = [str(reaction.emoji) for reaction in change.new_reaction if reaction.type == "emoji"]
    profile.reactions.record(key, str(change.user.id), emojis)


def _is_admitted(adapter: Any, change: Any) -> bool:
    """Tell whether Hermes would take a message from whoever reacted. An anonymous admin has no user."""
    is_authorized = getattr(adapter, "_is_sender_authorized", lambda *sender: False)
    chat_type = "dm" if change.chat.type == "private" else "group"
    return bool(change.user and is_authorized(str(change.user.id), chat_type, str(change.chat.id)))


class Listener:
    def __init__(self, profile_at: Callable[[Path], Profile], launch_home: Path) -> None:
        self._profile_at = profile_at
        self._launch_home = launch_home
        # For each chat, the task that delivers its newest held command.
        self._held: dict[tuple[Path, int], asyncio.Task[None]] = {}
        # One thread keeps the order, so that a message is recorded before any reaction to it.
        self._recorder = ThreadPoolExecutor(1, "stickers-record")

    def attach(self, application: Any, adapter: Any, home: Path) -> None:
        from telegram.ext import ApplicationHandlerStop, MessageHandler, MessageReactionHandler, filters

        bot_id = application.bot.token.partition(":")[0]

        def on_result(result: object) -> None:
            if isinstance(result, dict) and {"message_id", "chat"} <= result.keys():
                self._record(home, partial(_record_sent, bot_id, result))

        async def on_reaction(update: Any, context: Any) -> None:
            change = update.message_reaction
            if change and _is_admitted(adapter, change):
                await asyncio.wrap_future(self._record(home, partial(_record_reaction, bot_id, change)))

        async def on_message(update: Any, context: Any) -> None:
            message = update.message
            await asyncio.wrap_future(self._record(home, partial(_record_received, message)))
            self._held = {chat: task for chat, task in self._held.items() if not task.done()}
            earlier = self._held.get((home, message.chat.id))
            if COMMAND.fullmatch(message.text or "") and (earlier or _is_busy(adapter, message)):
                self._held[home, message.chat.id] = asyncio.create_task(
                    _deliver_later(earlier, adapter, update, context)
                )
                raise ApplicationHandlerStop

        # After a reload of the plugin, the newest listener takes over.
        for handler in list(application.handlers.get(_GROUP, ())):
            application.remove_handler(handler, _GROUP)
        application.add_handler(MessageHandler(filters.UpdateType.MESSAGE, on_message), _GROUP)
        application.add_handler(MessageReactionHandler(on_reaction), _GROUP)
        _watch_results(application.bot.request, on_result)

    def _record(self, home: Path, write: Callable[[Profile], None]) -> Future[None]:
        """Write to a profile's store, off the gateway's event loop."""

        def record() -> None:
            try:
                write(self._profile_at(home))
            except (StickerError, sqlite3.Error, OSError) as error:
                logger.warning("A message or reaction was not recorded: %s", error)

        return self._recorder.submit(record)

    def attach_to_gateway(self, runner: Any) -> None:
        """Attach to each Telegram adapter, on releases that cannot register a handler.

        Call it on the gateway's event loop.
        """
        from hermes_cli.profiles import get_profile_dir

        profiles = {None: getattr(runner, "adapters", {}), **getattr(runner, "_profile_adapters", {})}
        for name, adapters in profiles.items():
            for platform, adapter in adapters.items():
                application = getattr(adapter, "_app", None)
                if platform.value == "telegram" and application and _GROUP not in application.handlers:
                    self.attach(application, adapter, get_profile_dir(name) if name else self._launch_home)

    def attach_at_startup(self) -> None:
        """Attach as soon as the gateway connects.

        Waiting for the first message would miss the ones that are sent together with it.
        """

        def watch() -> None:
            deadline = time.monotonic() + _STARTUP_SECONDS
            while time.monotonic() < deadline:
                runner = running_gateway()
                if loop := getattr(runner, "_gateway_loop", None):
                    if loop.is_closed():
                        return
                    loop.call_soon_threadsafe(self.attach_to_gateway, runner)
                time.sleep(0.05)

        threading.Thread(target=watch, name="stickers-attach", daemon=True).start()
