"""The gateway's adapters, one for each account on a platform, and the addresses of their messages."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from gateway import run
from gateway.platforms.base import MessageEvent, MessageType
from gateway.session import SessionSource
from hermes_cli.profiles import get_active_profile_name, get_profile_dir

from . import patches
from .channel import Params, RpcError
from .gateway_link import NOT_NOW, Link

# No person writes there. They stay as they are in Hermes.
_NOT_MESSENGERS = os.environ["RETINUE_NOT_MESSENGERS"].split()
# Hermes' other commands act on a session in the gateway, start an agent there, or open any session at all.
GATEWAY_COMMANDS = {"start", "whoami", "voice"}
OWNERS_COMMANDS = {"sethome", "set-home"}  # The home chat gets the results of routines.


def is_messenger(platform: Any) -> bool:
    return platform.value not in _NOT_MESSENGERS


def event_at(address: Params) -> Any:
    """Stands for the message at an address, for those of Hermes' functions that answer a message."""
    plain = {"platform": address["platform"], "chat_id": address["chat"], "user_id": address["user"]}
    return MessageEvent(
        text="",
        message_type=MessageType.VOICE if address["is_voice"] else MessageType.TEXT,
        source=SessionSource.from_dict(json.loads(address["source"]) if address["source"] else plain),
        message_id=address["message"] or None,
    )


class Adapters:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.runner: Any = None
        self.host = str(get_active_profile_name())
        # The newest message that is on its way to the server, by the adapter's id and the chat.
        self.handing_over: dict[tuple[int, str], asyncio.Task[None]] = {}
        self._telegram: Any = None
        patches.GATEWAY_CONNECT.apply(self._connect)

    async def _connect(
        self, stock: Callable[..., Any], runner: Any, adapter: Any, *arguments: Any, **options: Any
    ) -> Any:
        self.runner, self._link.loop = runner, asyncio.get_running_loop()
        if adapter.platform.value == "telegram" and not self._telegram:
            from .gateway_telegram import Telegram

            self._telegram = Telegram(self._link, self)
        if adapter.platform.value == "telegram":
            self._telegram.prepare(adapter)
        return await stock(runner, adapter, *arguments, **options)

    def all(self) -> list[tuple[str, Any]]:
        """Each with the name of the profile whose account it serves."""
        by_profile = {self.host: self.runner.adapters} | self.runner._profile_adapters
        return [(name, adapter) for name, adapters in by_profile.items() for adapter in adapters.values()]

    def of(self, address: Params) -> Any:
        for account, adapter in self.all():
            if (account, adapter.platform.value) == (address["account"], address["platform"]):
                return adapter
        raise RpcError(NOT_NOW, "The account is not connected.")

    def address(self, adapter: Any, event: Any) -> Params:
        source = event.source
        account = next((name for name, one in self.all() if one is adapter), source.profile or self.host)
        return {
            "account": account,
            "platform": source.platform.value,
            "chat": str(source.chat_id),
            "thread": str(source.thread_id or ""),
            "user": str(source.user_id or ""),
            "message": str(event.message_id or ""),
            "is_voice": event.message_type is MessageType.VOICE,
            "source": json.dumps(source.to_dict()),
        }

    def scope(self, address: Params) -> AbstractContextManager[object]:
        """Makes Hermes read the settings and keys of the account's own profile."""
        if not self.runner.config.multiplex_profiles:
            return nullcontext()
        scope: AbstractContextManager[object] = run._profile_runtime_scope(
            get_profile_dir(address["account"])
        )
        return scope

    def options(self, event: Any) -> Params:
        """What makes a message go to the event's thread, and notify its reader."""
        anchor = self.runner._reply_anchor_for_event(event)
        metadata = self.runner._thread_metadata_for_source(event.source, anchor) or {}
        return {"reply_to": anchor, "metadata": metadata | {"notify": True}}

    def delivers_again(self, adapter: Any) -> bool:
        """Whether the next gateway gets a message that the server did not live to take."""
        return self._link.is_closed and adapter.platform.value == "telegram" and not adapter._webhook_mode

    async def stop_receiving(self) -> None:
        """Leave further messages with the platform, where it keeps them for the next gateway."""
        if self._telegram:
            await self._telegram.stop_polling()
