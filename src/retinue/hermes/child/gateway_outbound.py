"""Sends the server's messages, files and prompts through Hermes' adapters, and shows typing."""

from __future__ import annotations

import asyncio
import mimetypes
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gateway.platforms.base import BasePlatformAdapter, should_send_media_as_audio
from tools import clarify_gateway

from . import patches
from .channel import Params, RpcError
from .gateway_adapters import Adapters, event_at
from .gateway_link import NOT_NOW, REFUSED, Link

_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif")


def _place(address: Params) -> tuple[str, ...]:
    return tuple(address[part] for part in ("account", "platform", "chat", "thread"))


def _checked(adapter: Any, result: Any) -> Params:
    if result.success:
        return {"message": str(result.message_id or "")}
    error = str(result.error or "")
    may_pass = result.retryable or result.retry_after or adapter._is_retryable_error(error)
    is_down = not adapter.is_connected or adapter._is_timeout_error(error)
    raise RpcError(NOT_NOW if may_pass or is_down else REFUSED, error)


class Outbound:
    def __init__(self, link: Link, adapters: Adapters) -> None:
        self._link, self._adapters = link, adapters
        self._typing: dict[tuple[str, ...], asyncio.Task[None]] = {}
        # The prompts that have Hermes' buttons, by a key that nobody can guess: each address and code.
        self._prompts: dict[str, tuple[Params, str]] = {}
        patches.GATEWAY_APPROVAL.apply(self._on_approval)
        patches.GATEWAY_CHOICE.apply(self._on_choice)
        patches.GATEWAY_FAREWELL.apply(lambda *_: asyncio.sleep(0))

    async def typing(self, addresses: list[Params]) -> Params:
        """Show typing in these chats, and in no other."""
        wanted = {_place(address): address for address in addresses}
        for place in self._typing.keys() - wanted.keys():
            self._typing.pop(place).cancel()
        for place in wanted.keys() - self._typing.keys():
            self._typing[place] = asyncio.create_task(self._type(wanted[place]))
        return {}

    async def _type(self, address: Params) -> None:
        while True:
            try:
                adapter = self._adapters.of(address)
                break
            except RpcError:
                await asyncio.sleep(1)
        if adapter.config.typing_indicator:
            metadata = self._adapters.options(event_at(address))["metadata"]
            await adapter._keep_typing(address["chat"], metadata=metadata)

    async def send(self, address: Params, text: str, file: str, choices: Params | None) -> Params:
        adapter, event = self._adapters.of(address), event_at(address)
        with self._adapters.scope(address):
            options = self._adapters.options(event)
            if choices:
                return _checked(
                    adapter, await self._ask(adapter, address, text, choices, options["metadata"])
                )
            if file:
                return _checked(adapter, await self._send_file(adapter, address["chat"], file, options))
            if not (text := adapter.extract_media(text)[1].strip()):  # The server chooses the files.
                return {"message": ""}
            sent = _checked(adapter, await adapter.send(address["chat"], text, **options))
            await self._speak(adapter, event, text)
        return sent

    async def _speak(self, adapter: Any, event: Any, text: str) -> None:
        """Follow the chat's `/voice` setting, or else the profile's."""
        runner = self._adapters.runner
        answers_voice = event.message_type.value == "voice" and adapter._should_auto_tts_for_chat(
            event.source.chat_id
        )
        if answers_voice or runner._should_send_voice_reply(event, text, [], already_sent=True):
            await runner._send_voice_reply(event, text)

    async def _send_file(self, adapter: Any, chat: str, path: str, options: Params) -> Any:
        suffix, metadata = Path(path).suffix.lower(), options["metadata"]
        if suffix in _PICTURES:
            return await adapter.send_image_file(chat, path, metadata=metadata)
        if should_send_media_as_audio(adapter.platform, suffix, is_voice=suffix in (".ogg", ".opus")):
            return await adapter.send_voice(chat, path, metadata=metadata)
        if (mimetypes.guess_type(path)[0] or "").startswith("video/"):
            return await adapter.send_video(chat, path, metadata=metadata)
        return await adapter.send_document(chat, path, metadata=metadata)

    async def _ask(self, adapter: Any, address: Params, text: str, choices: Params, metadata: Params) -> Any:
        chat, key = address["chat"], secrets.token_hex(8)
        if address["platform"] == "telegram":
            from .gateway_telegram import send_buttons

            return await send_buttons(adapter, address, text, choices)
        if choices["command"]:
            self._prompts[key] = address, choices["code"]
            return await adapter.send_exec_approval(
                chat, choices["command"], key, choices["hint"], metadata=metadata, allow_permanent=False
            )
        has_buttons = type(adapter).send_clarify is not BasePlatformAdapter.send_clarify
        if choices["question"] and choices["labels"] and has_buttons:
            self._prompts[key] = address, choices["code"]
            clarify_gateway.register(key, key, text, choices["labels"])
            return await adapter.send_clarify(chat, text, choices["labels"], key, key, metadata)
        return await adapter.send(chat, f"{text}\n{choices['hint']}".strip(), metadata=metadata)

    def _pressed(self, key: str, label: str) -> bool:
        """Hermes does not say who pressed. Only one person is in a direct chat."""
        if prompt := self._prompts.pop(key, None):
            clarify_gateway.clear_session(key)
            self._link.tell("press", address=prompt[0], code=prompt[1], label=label, shown=None)
        return bool(prompt)

    def _on_approval(
        self, stock: Callable[..., int], key: str, choice: str, *arguments: Any, **options: Any
    ) -> int:
        is_ours = self._pressed(key, "Deny" if choice == "deny" else "Approve")
        return 1 if is_ours else stock(key, choice, *arguments, **options)

    def _on_choice(self, stock: Callable[..., bool], key: str, response: str) -> bool:
        return self._pressed(key, response) or stock(key, response)

    async def close_prompt(self, address: Params, choices: Params, message: str) -> Params:
        """Take the buttons off a prompt that no longer waits for an answer."""
        for key in [key for key, (_, known) in self._prompts.items() if known == choices["code"]]:
            del self._prompts[key]
            clarify_gateway.clear_session(key)
        if address["platform"] == "telegram":
            from .gateway_telegram import remove_buttons

            await remove_buttons(self._adapters.of(address), address, message)
        return {}
