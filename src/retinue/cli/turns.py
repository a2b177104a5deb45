"""Commands that act on turns which have been sent."""

from __future__ import annotations

from typing import Any

from ..errors import NotFound, RetinueError
from .client import Client
from .common import Arguments, Json, command, say
from .following import answer_with, print_reply
from .view import ask_text


def stop(arguments: Arguments) -> None:
    """Stop a bot's work, and the work of every teammate that is part of the same requests."""
    client = Client()
    try:
        stopped = client.post("turns", arguments.what, "stop-task" if arguments.only else "stop")["stopped"]
    except RetinueError as error:
        if error.status != NotFound.status or arguments.only:
            raise
        stopped = client.post("chats", arguments.what, "stop")["stopped"]
    say("Stopped." if stopped else "Nothing was running.")


def retry(arguments: Arguments) -> None:
    """Run a failed, interrupted or stopped turn again, and print its reply."""
    client = Client()
    print_reply(client, client.post("turns", arguments.id, "retry"), wait=False)


def carry_on(arguments: Arguments) -> None:
    """Let a request that reached its limit or its budget go on."""
    Client().post("turns", arguments.id, "continue")
    say("Continuing.")


def _open_ask(client: Client, id: str) -> Json:
    for ask in client.get("status")["asks"]:
        if ask["id"] == id:
            return dict(ask)
    raise NotFound(
        f"No approval or question is waiting with the id {id!r}. `retinue status` lists those that are."
    )


def approve(arguments: Arguments) -> None:
    """Let a bot run the command that it has asked to run. Asks for the owner's password."""
    client = Client()
    say(ask_text(ask := _open_ask(client, arguments.id)))
    answer_with(client, ask, [arguments.scope])


def deny(arguments: Arguments) -> None:
    """Refuse the command that a bot has asked to run."""
    Client().post("asks", arguments.id, choice="deny")


def answer(arguments: Arguments) -> None:
    """Answer a bot's question; give one TEXT for each if it asked several."""
    client = Client()
    answer_with(client, _open_ask(client, arguments.id), arguments.text)


def add_commands(commands: Any) -> None:
    stopping = command(commands, "stop", stop)
    stopping.add_argument("what", metavar="BOT_OR_TURN")
    stopping.add_argument(
        "--only",
        action="store_true",
        help="stop only this turn and what it caused, and tell the bot that asked",
    )
    handlers = {"retry": retry, "continue": carry_on, "approve": approve, "deny": deny, "answer": answer}
    parsers = {name: command(commands, name, handler) for name, handler in handlers.items()}
    for parser in parsers.values():
        parser.add_argument("id", metavar="ID")
    parsers["approve"].add_argument(
        "--for",
        dest="scope",
        choices=["once", "session", "always"],
        default="once",
        help="how long the approval lasts (default: once)",
    )
    parsers["answer"].add_argument("text", metavar="TEXT", nargs="+")
