"""Hands each message to the server, once Hermes has checked its sender."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from gateway import run
from hermes_cli.plugins import get_plugin_command_handler

from . import patches
from .channel import Params
from .gateway_adapters import GATEWAY_COMMANDS, OWNERS_COMMANDS, Adapters, is_messenger
from .gateway_link import Link

log = logging.getLogger(__name__)
_ESCAPE = "\u2060"  # Put before a command, it makes Hermes take the message for plain text.
_NOT_TAKEN = "Retinue could not take this message. Please send it again in a moment."
_receiver: ContextVar[Any] = ContextVar("receiver")


def _is_direct(event: Any) -> bool:
    """Hermes also calls Slack's conversations of several people direct."""
    is_shared = isinstance(raw := event.raw_message, dict) and raw.get("channel_type") == "mpim"
    return event.source.chat_type == "dm" and not is_shared


class Inbound:
    """A chat's messages are handed over one at a time, so Hermes never finds the chat busy."""

    def __init__(self, link: Link, adapters: Adapters) -> None:
        self._link, self._adapters = link, adapters
        self._newest = adapters.handing_over
        patches.GATEWAY_MESSAGE.apply(self._receive)
        patches.GATEWAY_AGENT.apply(self._hand_over)

    async def _receive(self, stock: Callable[..., Any], adapter: Any, event: Any) -> None:
        if not is_messenger(adapter.platform) or not adapter._message_handler:
            await stock(adapter, event)
            return
        event._gateway_accepted = True
        chat = id(adapter), event.source.chat_id
        task = asyncio.create_task(self._dispatch(adapter, event, self._newest.get(chat)))
        self._newest[chat] = task
        task.add_done_callback(partial(self._forget, chat))

    def _forget(self, chat: tuple[int, str], task: asyncio.Task[None]) -> None:
        if self._newest.get(chat) is task:
            del self._newest[chat]

    async def _is_for_gateway(self, command: str, address: Params) -> bool:
        if command in OWNERS_COMMANDS:
            return await self._link.request("require_owner", address=address) is not None
        is_own = command in GATEWAY_COMMANDS or command in self._adapters.runner.config.quick_commands
        with self._adapters.scope(address):
            return is_own or bool(get_plugin_command_handler(command.replace("_", "-")))

    async def _dispatch(self, adapter: Any, event: Any, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await asyncio.wait([earlier])
        # Hermes would put the message aside, and give it to the adapter again out of its order.
        while self._adapters.runner._startup_restore_in_progress:
            await asyncio.sleep(0.05)
        _receiver.set(adapter)
        try:
            command = event.get_command()
            if command and not await self._is_for_gateway(command, self._adapters.address(adapter, event)):
                event.text = _ESCAPE + event.text
            reply = await adapter._message_handler(event)
        except Exception:
            log.exception("A message was not handed to Retinue")
            reply = None if event.internal else _NOT_TAKEN
        if reply and not (reply == _NOT_TAKEN and self._adapters.delivers_again(adapter)):
            await adapter._send_with_retry(event.source.chat_id, str(reply), **self._adapters.options(event))

    async def _transcribed(self, event: Any, text: str, recordings: list[str]) -> str:
        runner = self._adapters.runner
        text, transcripts = await runner._enrich_message_with_transcription(text, recordings)
        for transcript in transcripts if runner._should_echo_stt_transcripts() else ():
            await _receiver.get().send(
                event.source.chat_id, f'🎙️ "{transcript}"', **self._adapters.options(event)
            )
        return str(text)

    async def _hand_over(
        self, stock: Callable[..., Any], runner: Any, event: Any, source: Any, session: str, *others: Any
    ) -> Any:
        if not is_messenger(source.platform):
            return await stock(runner, event, source, session, *others)
        typed = (event.text or "").removeprefix(_ESCAPE)
        if event.internal and not typed.strip():  # Hermes would take up a turn of an earlier gateway.
            return None
        address = self._adapters.address(_receiver.get(None), event)
        voice = [path for n, path in enumerate(event.media_urls) if run._event_media_is_stt_input(event, n)]
        with self._adapters.scope(address):
            text = await self._transcribed(event, typed, voice) if voice else typed
        is_forwarded = bool(getattr(event.raw_message, "forward_origin", None))
        answer = await self._link.request(
            "message",
            address=address,
            bot=source.profile or address["account"],
            session=session.split(":", 2)[-1],  # What comes before that names the profile.
            sent=str(event.timestamp),
            is_direct=_is_direct(event) and not event.internal,
            sender=source.user_name or address["user"],
            chat_name=source.chat_name or "",
            text=text,
            is_typed=event.message_type.value in ("text", "command")
            and not (event.media_urls or is_forwarded),
            is_forwarded=is_forwarded,
            quoted=event.reply_to_text or "",
            earlier=event.channel_context or "",
            instructions=event.channel_prompt or "",
            files=[path for path in event.media_urls if path not in voice],
        )
        return answer["reply"] if answer else _NOT_TAKEN

    async def pause(self) -> Params:
        """Take no more messages, and hand over those that have come."""
        await self._adapters.stop_receiving()
        while self._newest:
            await asyncio.wait(self._newest.values())
            await asyncio.sleep(0)
        return {}
