"""What Telegram needs beyond Hermes' adapter: no message lost in a restart, a true state, and buttons.

Hermes' own buttons are numbered from 1 in each gateway and obey any allowed user, so an old button or a
guest could approve a new command.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from gateway.platforms.base import SendResult
from hermes_cli.commands import resolve_command
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions
from telegram.error import BadRequest, Conflict, Forbidden, InvalidToken, TelegramError
from telegram.ext import ApplicationHandlerStop, CallbackQueryHandler

from . import gateway_polling, patches
from .channel import Params
from .gateway_adapters import GATEWAY_COMMANDS, OWNERS_COMMANDS, Adapters
from .gateway_link import Link

_PREFIX = "retinue:"
_BEFORE_HERMES = -7302  # python-telegram-bot runs its groups of handlers from the lowest.
_MOST_COMMANDS = 100
_PROBLEMS: dict[type, str] = {
    InvalidToken: "Telegram no longer accepts the token. Get the current one from @BotFather, with /token.",
    Conflict: "Another program is using this Telegram bot. End it, or give this bot a token of its own.",
}
_UNREACHABLE = "Telegram cannot be reached. The gateway keeps trying, and no message is lost."


async def send_buttons(adapter: Any, address: Params, text: str, choices: Params) -> Any:
    """The text goes as it is, so that no character of a command is taken for formatting."""
    rows = [
        [InlineKeyboardButton(label, callback_data=f"{_PREFIX}{choices['code']}:{number}")]
        for number, label in enumerate(choices["labels"])
    ]
    try:
        sent = await adapter._send_message_with_thread_fallback(
            chat_id=address["chat"],
            text=text,
            message_thread_id=int(address["thread"]) if address["thread"] not in ("", "1") else None,
            reply_markup=InlineKeyboardMarkup(rows) if rows else None,
            link_preview_options=LinkPreviewOptions(is_disabled=True),
        )
    except TelegramError as error:
        return SendResult(False, error=str(error), retryable=not isinstance(error, BadRequest | Forbidden))
    return SendResult(True, message_id=str(sent.message_id))


async def remove_buttons(adapter: Any, address: Params, message: str) -> None:
    with suppress(TelegramError):  # The server refuses a late press anyway.
        await adapter._bot.edit_message_reply_markup(address["chat"], int(message))


class Telegram:
    def __init__(self, link: Link, adapters: Adapters) -> None:
        self._link, self._adapters = link, adapters
        self._problems: dict[str, str] = {}  # By account.
        self._is_stopping = False
        self._pollings: dict[str, gateway_polling.Polling] = {}  # By token.
        patches.TELEGRAM_POLLING.apply(self._start_polling)
        patches.TELEGRAM_UPDATES.apply(self._get_updates)
        patches.TELEGRAM_START.apply(self._start)
        patches.TELEGRAM_MENU.apply(self._set_menu)

    def prepare(self, adapter: Any) -> None:
        """Call it before the adapter connects. It polls before Hermes lists it among those that serve."""
        self._pollings[adapter.config.token] = gateway_polling.Polling(self._link, self._adapters, adapter)

    def _serving(self) -> list[tuple[str, Any]]:
        return [(name, one) for name, one in self._adapters.all() if one.platform.value == "telegram"]

    def _account(self, bot: Any) -> str | None:
        return next((name for name, one in self._serving() if one.config.token == bot.token), None)

    async def _start(self, stock: Callable[..., Any], application: Any) -> None:
        if _BEFORE_HERMES not in application.handlers:
            application.add_handler(CallbackQueryHandler(self._on_press, f"^{_PREFIX}"), _BEFORE_HERMES)
        await stock(application)

    async def _set_menu(self, stock: Callable[..., Any], bot: Any, commands: Any, **options: Any) -> Any:
        """Retinue's commands take the place of Hermes' own. Those of plugins and skills stay."""
        menu = {name[1:]: text for name, text in (await self._link.request("menu") or {}).items()}
        for one in commands:
            if one.command in GATEWAY_COMMANDS | OWNERS_COMMANDS or not resolve_command(
                one.command.replace("_", "-")
            ):
                menu.setdefault(one.command, one.description)
        return await stock(bot, list(menu.items())[:_MOST_COMMANDS], **options)

    async def _start_polling(self, stock: Callable[..., Any], updater: Any, **options: Any) -> Any:
        if self._is_stopping:
            return None
        return await stock(updater, **options | {"drop_pending_updates": False})

    async def _get_updates(self, stock: Callable[..., Any], bot: Any, **options: Any) -> Any:
        fetch, polling = partial(stock, bot, **options), self._pollings.get(bot.token)
        try:
            updates = await (polling.next_updates(fetch, options.get("offset")) if polling else fetch())
        except TelegramError as error:
            self._report(bot, _PROBLEMS.get(type(error), _UNREACHABLE))
            raise
        self._report(bot, "")
        return updates

    def _report(self, bot: Any, problem: str) -> None:
        if (account := self._account(bot)) and problem != self._problems.get(account, ""):
            self._problems[account] = problem
            self._link.tell("health", account=account, platform="telegram", problem=problem)

    async def _on_press(self, update: Any, context: Any) -> None:
        """Passes on what the person saw. Whoever has the token can edit a message, or post a copy."""
        query = update.callback_query
        markup = getattr(message := query.message, "reply_markup", None)
        buttons = [button for row in (markup.inline_keyboard if markup else ()) for button in row]
        labels = [button.text for button in buttons if button.callback_data == query.data]
        is_intact = len(labels) == 1 and not message.edit_date
        answer = await self._link.request(
            "press",
            address={
                "account": self._account(context.bot) or "",
                "platform": "telegram",
                "chat": str(message.chat.id) if message else "",
                "user": str(query.from_user.id),
            },
            code=query.data.removeprefix(_PREFIX).partition(":")[0],
            label=labels[0] if is_intact else "",
            shown=(message.text or "") if is_intact else "",
        )
        with suppress(TelegramError):
            await query.answer(answer["reply"][:200] if answer else "Please try again in a moment.")
        raise ApplicationHandlerStop

    async def stop_polling(self) -> None:
        """Also wait for the messages that Hermes is still gathering."""
        self._is_stopping = True
        await asyncio.gather(*(self._drain(adapter) for _, adapter in self._serving()))

    async def _drain(self, adapter: Any) -> None:
        if adapter._app and adapter._app.updater.running:
            with suppress(TelegramError):
                await adapter._app.updater.stop()
        while gateway_polling.is_gathering(adapter):
            await asyncio.sleep(0.02)
