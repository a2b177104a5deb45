"""Commands for rooms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import RetinueError
from .chats import add_history_options, message_text, print_history, upload
from .client import Client, route
from .common import (
    Arguments,
    Json,
    command,
    confirm,
    group,
    offer_json,
    offer_yes,
    print_json,
    print_table,
    say,
)
from .following import follow, write_now
from .view import View


def _standings(room: Json) -> str:
    return ", ".join(f"{member['name']} ({member['state'].replace('_', ' ')})" for member in room["members"])


def seats_lost(client: Client, goes: Callable[[str], bool]) -> str:
    """Sentences that say which rooms lose members if these bots go."""
    return "".join(
        f" The room {room['name']} loses {', '.join(lost)}."
        for room in client.get("rooms")["rooms"]
        if (lost := [member["name"] for member in room["members"] if goes(member["name"])])
    )


def rooms(arguments: Arguments) -> None:
    """List the rooms, and why each member speaks or is silent."""
    found = Client().get("rooms")["rooms"]
    if arguments.json:
        return print_json(found)
    rows = [[room["name"], room["activity"], room["unread"] or "", _standings(room)] for room in found]
    return print_table([["NAME", "STATE", "UNREAD", "MEMBERS"], *rows])


def _caps(arguments: Arguments) -> Json:
    return {"max_rounds": arguments.max_rounds, "max_messages": arguments.max_messages}


def new(arguments: Arguments) -> None:
    """Make a room of 2 to 6 bots."""
    room = Client().post("rooms", name=arguments.name, members=arguments.bots, **_caps(arguments))
    say(f"Created {room['name']} with {', '.join(member['name'] for member in room['members'])}.")


def edit(arguments: Arguments) -> None:
    """Rename a room, or change its members or limits."""
    form = {"name": arguments.rename, "members": arguments.members} | _caps(arguments)
    if all(value is None for value in form.values()):
        raise RetinueError("Nothing to change was given. See `retinue room edit --help`.")
    say(f"Changed {Client().call('PATCH', route('rooms', arguments.name), form)['name']}.")


def delete(arguments: Arguments) -> None:
    """Disband a room. Its bots stay."""
    client = Client()
    room = client.get("rooms", arguments.name)
    confirm(f"Disband {room['name']} and delete its messages?", arguments.yes)
    client.call("DELETE", route("rooms", room["id"]))
    say(f"Disbanded {room['name']}.")


def _watch(client: Client, room: str, sent: Json) -> None:
    view = View(room, write_now)
    view.typed.add(sent["turn"]["id"])

    def settled() -> bool:
        # The room is asked only when nothing seems to run, since an earlier message may still have the floor.
        running = any(turn["state"] != "held" for turn in view.unfinished())
        now = None if running else client.get("rooms")
        busy = now and any(r["id"] == room and r["activity"] not in ("idle", "capped") for r in now["rooms"])
        return now is not None and not busy and max(view.seq, sent["seq"]) >= now["seq"]

    follow(client, view, sent, settled)
    client.post("chats", room, "read")
    say(f"  … {_standings(client.get('rooms', room))}")


def send(arguments: Arguments) -> None:
    """Post to a room, and print the discussion until it ends."""
    client, text = Client(), message_text(arguments.text)
    room = client.get("rooms", arguments.name)["id"]
    attachments = [upload(client, name) for name in arguments.attach]
    _watch(client, room, client.post("chats", room, "messages", text=text, attachments=attachments))


def carry_on(arguments: Arguments) -> None:
    """Let a room that reached its limit go on, and print the discussion."""
    client = Client()
    room = client.get("rooms", arguments.name)
    sent = client.post("rooms", room["id"], "continue") | {"turn": client.get("turns", room["request"])}
    _watch(client, room["id"], sent)


def stop(arguments: Arguments) -> None:
    """Stop the discussion, and keep each member quiet until you mention it."""
    client = Client()
    client.post("chats", client.get("rooms", arguments.name)["id"], "stop")
    say("Stopped. Write @all to release everyone.")


def history(arguments: Arguments) -> None:
    """Print what was said in a room."""
    client = Client()
    print_history(client, client.get("rooms", arguments.name)["id"], arguments)


def add_commands(commands: Any) -> None:
    offer_json(command(commands, "rooms", rooms))
    actions = group(commands, "room", "Make a room, talk in it, change it or disband it.")
    names = {new: "new", send: "send", history: "history", carry_on: "continue", stop: "stop", edit: "edit"}
    parsers = {
        handler: command(actions, name, handler) for handler, name in (names | {delete: "delete"}).items()
    }
    for parser in parsers.values():
        parser.add_argument("name", metavar="NAME")
    for handler in (new, edit):
        parsers[handler].add_argument(
            "--max-rounds",
            type=int,
            metavar="N",
            help="the most rounds that one message of yours may start (default: 3)",
        )
        parsers[handler].add_argument(
            "--max-messages",
            type=int,
            metavar="N",
            help="the most bot messages that one of yours may cause (default: 10)",
        )
    parsers[new].add_argument("bots", metavar="BOT", nargs="+")
    parsers[edit].add_argument("--rename", metavar="NAME", help="its new name")
    parsers[edit].add_argument("--members", metavar="BOT", nargs="+", help="replace its members with these")
    parsers[send].add_argument(
        "text", metavar="TEXT", nargs="+", help="the message, or - to read it from standard input"
    )
    parsers[send].add_argument(
        "--attach", action="append", default=[], metavar="FILE", help="attach a file; can be repeated"
    )
    offer_yes(parsers[delete])
    add_history_options(parsers[history])
