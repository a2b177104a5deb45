"""Telling Hermes what the plugin offers. Every `hermes` command runs this, so the rest loads at first use."""

from __future__ import annotations

import json
import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent import secret_scope
from hermes_constants import get_hermes_home

from .. import schemas

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from .plugin import Plugin

_SKILL = Path(__file__).parent.parent / "skills" / "sticker-etiquette" / "SKILL.md"
_HOOKS = (
    "pre_gateway_dispatch",
    "pre_llm_call",
    "post_api_request",
    "transform_llm_output",
    "on_session_end",
)
_ISOLATED = (
    "Stickers cannot see the chat under plugins.isolation: host. Run `hermes config set plugins.isolation "
    "in_process` and restart the gateway."
)


def _may_have_token() -> bool:
    # Hermes 0.19.0 shares one answer among all the profiles of a gateway.
    return bool(secret_scope.is_multiplex_active() or secret_scope.get_secret("TELEGRAM_BOT_TOKEN"))


def _add_arguments(parser: ArgumentParser) -> None:
    from ..arguments import add_arguments

    add_arguments(parser)


def _offer(ctx: Any, command: Callable[[str], Any], tool: Callable[..., str]) -> None:
    ctx.register_command("stickers", command, "Sticker packs and settings", "[off|on|sync|describe|help]")
    for schema in schemas.ALL:
        name = schema["name"]
        ctx.register_tool(name, "telegram_stickers", schema, partial(tool, name), _may_have_token, emoji="🐾")


def _isolated_command(arguments: str) -> str:
    """Answer /stickers under host isolation.

    Whoever asks is unknown, so they see what a stranger would, and can only reload the packs.
    """
    from .. import commands
    from ..profiles import Caller, Profile
    from .host import HermesHost

    if arguments.strip().lower() not in ("", "status", "sync"):
        return _ISOLATED
    return f"{commands.run(Profile(get_hermes_home(), HermesHost()), Caller(), arguments)}\n{_ISOLATED}"


def register(ctx: Any) -> None:
    if os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1":
        logging.getLogger(__name__).warning(_ISOLATED)
        refusal = json.dumps({"success": False, "error": _ISOLATED})
        _offer(ctx, _isolated_command, lambda *arguments, **context: refusal)
        return

    home, has_handlers = get_hermes_home(), hasattr(ctx, "register_telegram_handler")
    loaded: list[Plugin] = []
    loading = threading.Lock()

    def plugin() -> Plugin:
        with loading:
            if not loaded:
                from .plugin import Plugin

                loaded.append(Plugin(home, attaches_itself=not has_handlers))
        return loaded[0]

    def method(name: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: getattr(plugin(), name)(*arguments, **keywords)

    async def command(arguments: str) -> str:
        """Answer /stickers in a thread, because Hermes 0.19.0 runs handlers on its event loop."""
        import asyncio

        return await asyncio.to_thread(lambda: plugin().command(arguments))

    _offer(ctx, command, method("tool"))
    ctx.register_skill("sticker-etiquette", _SKILL, "When a sticker fits, and when words are better")
    ctx.register_cli_command("stickers", "Telegram stickers", _add_arguments, method("terminal"))
    for hook in _HOOKS:
        ctx.register_hook(hook, method(hook))
    if has_handlers:
        ctx.register_telegram_handler(method("telegram_connected"))
    elif "gateway" in sys.argv or "gateway.run" in sys.modules:
        plugin().listener.attach_at_startup()
