"""The command for what a bot remembers."""

from __future__ import annotations

from typing import Any

from ..errors import RetinueError
from .client import Client, route
from .common import Arguments, Json, command, offer_json, print_json, say

_HEADINGS = {"memory": "About its work:", "user": "About you:"}


def _change(arguments: Arguments, known: Json) -> Json | None:
    if arguments.add is not None:
        return {"target": "user" if arguments.about_me else "memory", "new": arguments.add}
    if not (chosen := arguments.edit or arguments.delete):
        return None
    words, new = (*chosen, "")[:2]
    if arguments.edit and not new.strip():
        raise RetinueError("The new text is empty. Use --delete to delete an entry.")
    found = [
        (target, old) for target in _HEADINGS for old in known[target] if words.casefold() in old.casefold()
    ]
    found = [one for one in found if one[1] == words] or found
    if len(found) != 1:
        raise RetinueError(
            f"{len(found)} entries contain {words!r}. Give words that are in exactly one entry."
        )
    return {"target": found[0][0], "old": found[0][1], "new": new}


def memory(arguments: Arguments) -> None:
    """Show what a bot remembers about its work and about you, or change it."""
    client = Client()
    known = client.get("bots", arguments.bot, "memory")
    if change := _change(arguments, known):
        known = client.call("PATCH", route("bots", arguments.bot, "memory"), change)
    if arguments.json:
        return print_json(known)
    for target, heading in _HEADINGS.items():
        say("\n".join([heading, *([f"- {entry}" for entry in known[target]] or ["Nothing yet."])]))
    return None


def add_commands(commands: Any) -> None:
    parser = command(commands, "memory", memory)
    parser.add_argument("bot", metavar="BOT")
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--add", metavar="TEXT", help="add an entry")
    change.add_argument(
        "--edit", nargs=2, metavar=("WORDS", "TEXT"), help="replace the entry that contains WORDS with TEXT"
    )
    change.add_argument("--delete", nargs=1, metavar="WORDS", help="delete the entry that contains WORDS")
    parser.add_argument(
        "--about-me", action="store_true", help="with --add: the entry is about you, not about its work"
    )
    offer_json(parser)
