"""Commands that talk to a bot and read its chat."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from ..errors import RetinueError, TooLarge
from .client import Client, route
from .common import (
    Arguments,
    Json,
    brief,
    command,
    offer_json,
    opened,
    positive,
    print_json,
    print_table,
    printable,
    read_input,
    say,
    when,
)
from .following import print_reply
from .view import entry_text

_PAGE = 1000


def upload(client: Client, name: str) -> str:
    from ..paths import MAX_UPLOAD_BYTES

    with opened(name) as file:
        content = file.read(MAX_UPLOAD_BYTES + 1)
    if len(content) > MAX_UPLOAD_BYTES:
        raise TooLarge(f"{name} is over {MAX_UPLOAD_BYTES >> 20} MB. Tell the bot its path instead.")
    return str(client.call("POST", route("uploads", name=Path(name).name), content)["id"])


def unheard(turn: Json) -> list[str]:
    """Why the bot does not know what is said in some of a message's audio files."""
    files = turn["data"].get("attachments", [])
    return [f"{file['name']} was not transcribed. {file['problem']}" for file in files if file.get("problem")]


def message_text(words: list[str]) -> str:
    return read_input("-") if words == ["-"] else " ".join(words)


def send(arguments: Arguments) -> None:
    """Send a bot a message or a slash command, and print its reply."""
    client, text = Client(), message_text(arguments.text)
    attachments = [upload(client, name) for name in arguments.attach]
    sent = client.post(
        "chats", arguments.bot, "messages", text=text, attachments=attachments, key=arguments.key
    )
    for problem in unheard(sent["turn"]):
        print(printable(problem), file=sys.stderr)
    if arguments.no_wait:
        print(sent["turn"]["id"])
    else:
        print_reply(client, sent, wait=arguments.wait)


def chat(arguments: Arguments) -> None:
    """Talk to a bot, and watch its teammates' answers arrive."""
    from .conversation import Conversation

    Conversation(Client(), arguments.bot).run()


def transcribe(arguments: Arguments) -> None:
    """Print what is said in an audio file, by Hermes' speech-to-text."""
    client = Client()
    file = client.post("chats", arguments.bot, "transcripts", upload=upload(client, arguments.file))
    if not file["transcript"]:
        raise RetinueError(printable(file["problem"]))
    say(file["transcript"])


def print_history(client: Client, chat: str, arguments: Arguments) -> None:
    entries: list[Json] = []
    more = True
    while more and (wanted := min(_PAGE, arguments.last - len(entries) if arguments.last else _PAGE)) > 0:
        page = client.get("chats", chat, limit=wanted, before=entries[0]["id"] if entries else None)
        entries[:0], more = page["entries"], page["more"]
    if arguments.json:
        print_json(entries)
    elif entries:
        say("\n".join(f"{when(entry['at'])}  {entry_text(entry)}" for entry in entries))


def history(arguments: Arguments) -> None:
    """Print a bot's whole chat, including the parts that were compacted."""
    print_history(Client(), arguments.bot, arguments)


def sessions(arguments: Arguments) -> None:
    """List a bot's other Hermes sessions. With SESSION, print the name to give to `send` or `chat`."""
    client = Client()
    if arguments.new or arguments.session:
        return say(client.post("bots", arguments.bot, "sessions", session=arguments.session)["chat"])
    found = client.get("bots", arguments.bot, "sessions")["sessions"]
    if arguments.json:
        return print_json(found)
    rows = [
        [row["id"], when(row["started"]), row["messages"], brief(row["title"] or row["preview"])]
        for row in found
    ]
    return print_table([["SESSION", "STARTED", "MESSAGES", ""], *rows])


def context(arguments: Arguments) -> None:
    """Show how much of the model's context window a chat takes up, and what takes it up."""
    use = Client().get("chats", arguments.bot, "context")
    if arguments.json:
        return print_json(use)
    if not use["parts"]:
        return say("There are no figures yet. They appear after the bot's next answer.")
    about = "About " if use["estimated"] else ""
    share = use["tokens"] / max(use["window"], 1)
    say(f"{about}{use['tokens']:,} of {use['window']:,} tokens at the last model call ({share:.0%} full).")
    rows = [[part["title"], f"~{part['tokens']:,}"] for part in use["parts"]]
    saved = [["Left out of old tool results", f"~{use['saved']:,}"]] if use["saved"] else []
    return print_table([["PART", "TOKENS"], *rows, *saved])


def add_history_options(parser: Any) -> None:
    parser.add_argument("--last", "-n", type=positive, metavar="N", help="only the newest N entries")
    offer_json(parser)


def add_commands(commands: Any) -> None:
    parsers = {
        handler: command(commands, handler.__name__, handler)
        for handler in (send, chat, history, sessions, context)
    }
    for parser in parsers.values():
        parser.add_argument("bot", metavar="BOT")
    add_history_options(parsers[history])
    offer_json(parsers[context])
    offer_json(parsers[sessions])
    which = parsers[sessions].add_mutually_exclusive_group()
    which.add_argument("session", metavar="SESSION", nargs="?")
    which.add_argument("--new", action="store_true", help="start a new session")
    transcribing = command(commands, "transcribe", transcribe)
    transcribing.add_argument("file", metavar="FILE")
    transcribing.add_argument("--bot", default="default", help="use this bot's speech settings")
    sending = parsers[send]
    sending.add_argument(
        "text", metavar="TEXT", nargs="+", help='- reads standard input; "" sends only the files'
    )
    sending.add_argument(
        "--attach",
        "--image",
        action="append",
        default=[],
        metavar="FILE",
        help="attach a file; can be repeated",
    )
    sending.add_argument("--key", help="a message with this key runs once, however often it is sent")
    waiting = sending.add_mutually_exclusive_group()
    waiting.add_argument(
        "--wait", action="store_true", help="also wait for teammates, and print what follows"
    )
    waiting.add_argument("--no-wait", action="store_true", help="print the turn's id once it is queued")
