"""Commands for notices."""

from __future__ import annotations

from typing import Any

from .client import Client, route
from .common import Arguments, command, say


def _set_muted(arguments: Arguments, *, muted: bool) -> None:
    form = {"bot": arguments.bot, "routine": arguments.routine or "", "muted": muted}
    Client().call("PUT", route("notices", "mutes"), form)
    say(f"{arguments.routine or arguments.bot} sends {'no notices' if muted else 'notices again'}.")


def mute(arguments: Arguments) -> None:
    """Get no notices for a bot, or for one of its routines. The inbox and the chat still show everything."""
    _set_muted(arguments, muted=True)


def unmute(arguments: Arguments) -> None:
    """Get notices for a bot or a routine again."""
    _set_muted(arguments, muted=False)


def add_commands(commands: Any) -> None:
    for handler in (mute, unmute):
        parser = command(commands, handler.__name__, handler)
        parser.add_argument("bot", metavar="BOT")
        parser.add_argument("routine", metavar="ROUTINE", nargs="?")
