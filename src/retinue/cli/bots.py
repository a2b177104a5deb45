"""Commands for the roster and its bots."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ..errors import RetinueError
from .client import Client, ask_secret, route
from .common import (
    Arguments,
    Json,
    brief,
    command,
    confirm,
    group,
    offer_json,
    offer_yes,
    print_json,
    print_table,
    read_input,
    say,
)
from .rooms import seats_lost

_SWITCHES = {"skill": "skills", "toolset": "toolsets", "mcp": "mcp_servers"}


def roster(arguments: Arguments) -> None:
    """List the bots."""
    bots = Client().get("bots")["bots"]
    if arguments.json:
        return print_json(bots)

    def row(bot: Json) -> list[object]:
        state = bot["activity"] if bot["activity"] != "idle" else "awake" if bot["awake"] else "asleep"
        last = bot["problem"] or brief(bot["last"]["text"] if bot["last"] else "", 50)
        state = "offline" if bot.get("online") is False else state
        return [
            bot.get("handle", bot["name"]),
            bot["title"],
            state,
            bot["model"] or ("" if bot.get("machine") else "(none)"),  # Another machine need not say.
            bot["unread"] or "",
            last,
        ]

    return print_table([["NAME", "TITLE", "STATE", "MODEL", "UNREAD", "LAST MESSAGE"], *map(row, bots)])


def _form(arguments: Arguments) -> Json:
    form: Json = {}
    for name in ("title", "description", "model", "provider", "base_url"):
        if (value := getattr(arguments, f"bot_{name}")) is not None:
            form[name] = value
    if arguments.ask_key:
        if not (key := ask_secret("API key: ", "RETINUE_KEY")):
            raise RetinueError("Type the key when asked, or put it in RETINUE_KEY.")
        form["key"] = key
    if arguments.cwd is not None:
        is_remote = getattr(arguments, "on", None) or "@" in arguments.name.removeprefix("@")
        is_here = arguments.cwd and not arguments.cwd.startswith("~") and not is_remote
        form["cwd"] = str(Path.cwd() / arguments.cwd) if is_here else arguments.cwd
    if arguments.own_worktree is not None:
        form["worktree"] = arguments.own_worktree
    if arguments.soul is not None:
        form["soul"] = arguments.soul and read_input(arguments.soul).strip()
        if arguments.soul and not form["soul"]:
            raise RetinueError("That SOUL.md is empty. Give another, or --soul '' for the standard one.")
    for option, field in _SWITCHES.items():
        for prefix, on in (("enable", True), ("disable", False)):
            for name in getattr(arguments, f"{prefix}_{option}"):
                form.setdefault(field, {})[name] = on
    return form


def _report(made: Json, as_json: bool) -> None:
    if as_json:
        return print_json(made)
    bot = made["bot"]
    say(f"Created {bot['name']} ({bot['title']}). Talk to it with `retinue chat {bot['name']}`.")
    copied = [
        *made["copied_keys"],
        *(f"the one in its `{name}` settings" for name in made["settings_with_keys"]),
    ]
    say(f"Keys copied: {', '.join(copied) or 'none'}.")
    if made["keys_left_out"]:
        say(f"Not copied: {', '.join(made['keys_left_out'])}.")
    if made["shared_logins"]:
        say(f"Logins that Hermes shares with every profile anyway: {', '.join(made['shared_logins'])}.")
    return None


def new(arguments: Arguments) -> None:
    """Make a bot. A name such as "Research Buddy" becomes its title."""
    start = {"clone_from": arguments.clone, "empty": arguments.empty, "copy_keys": not arguments.no_copy_keys}
    _report(
        Client().post("bots", name=arguments.name, machine=arguments.on, **start, **_form(arguments)),
        arguments.json,
    )


def show(arguments: Arguments) -> None:
    """Show a bot with its skills, toolsets and MCP servers."""
    client = Client()
    bot = client.get("bots", arguments.name)
    abilities = client.get("abilities", bot=bot["name"])
    if arguments.json:
        return print_json(bot | abilities)
    model = (
        f"{bot['model']} ({bot['provider']}, {'its own' if bot['pinned_model'] else 'as the main profile'})"
    )
    rows = [[name, bot[name]] for name in ("name", "title", "description", "workspace")] + [["model", model]]
    for kind, items in abilities.items():
        for state, on in (("on", True), ("off", False)):
            if names := [item["name"] for item in items if item["enabled"] == on]:
                rows.append([f"{kind} {state}", ", ".join(names)])
    return print_table(rows)


def edit(arguments: Arguments) -> None:
    """Change a bot, from its next turn on."""
    if not (form := _form(arguments)):
        raise RetinueError("Nothing to change was given. See `retinue bot edit --help`.")
    say(f"Changed {Client().call('PATCH', route('bots', arguments.name), form)['name']}.")


def duplicate(arguments: Arguments) -> None:
    """Make a bot with the same settings, skills, SOUL.md and memory, and a chat of its own."""
    _report(Client().post("bots", arguments.name, "duplicate", name=arguments.new_name), arguments.json)


def delete(arguments: Arguments) -> None:
    """Delete a bot with its chats, memory, files and routines."""
    client = Client()
    name = client.get("bots", arguments.name)["name"]
    if name != "default":
        seats = seats_lost(client, lambda bot: bot == name)
        confirm(f"Delete {name} with its chats, memory, files and routines?{seats}", arguments.yes)
    client.call("DELETE", route("bots", name))
    say(f"Deleted {name}.")


def _add_form(parser: argparse.ArgumentParser) -> None:
    for name, help in {
        "title": "the name that is shown for it",
        "description": "its role, which its teammates are told",
        "model": "give it its own model; an empty value goes back to the main profile's",
        "provider": "the provider of its own model",
        "base-url": "the URL of a custom provider",
    }.items():
        # Hermes reads `model` and `provider` from the same namespace.
        parser.add_argument(f"--{name}", dest=f"bot_{name.replace('-', '_')}", metavar="TEXT", help=help)
    parser.add_argument(
        "--key",
        dest="ask_key",
        action="store_true",
        help="ask for a key for its own model, or read it from RETINUE_KEY",
    )
    parser.add_argument(
        "--soul",
        metavar="FILE",
        help="its standing instructions (SOUL.md); - reads standard input; an empty value resets them",
    )
    parser.add_argument(
        "--cwd", metavar="FOLDER", help="the folder to work in; an empty value goes back to its own workspace"
    )
    parser.add_argument(
        "--worktree",
        dest="own_worktree",  # Hermes reads `worktree` from the same namespace.
        action=argparse.BooleanOptionalAction,
        help="work in a git worktree and branch of its own in that folder",
    )
    for option in _SWITCHES:
        for prefix in ("enable", "disable"):
            parser.add_argument(
                f"--{prefix}-{option}",
                action="append",
                default=[],
                metavar="NAME",
                help="can be repeated; `retinue bot show` lists the names",
            )


def add_commands(commands: Any) -> None:
    offer_json(command(commands, "bots", roster))
    actions = group(commands, "bot", "Make, change or delete a bot.")
    parsers = {
        handler: command(actions, handler.__name__, handler)
        for handler in (new, show, edit, duplicate, delete)
    }
    for parser in parsers.values():
        parser.add_argument("name", metavar="NAME")
    for handler in (new, edit):
        _add_form(parsers[handler])
    for handler in (new, show, duplicate):
        offer_json(parsers[handler])
    for handler in (edit, duplicate, delete):
        offer_yes(parsers[handler])
    parsers[new].add_argument(
        "--clone", metavar="BOT", help="copy that bot's settings, skills, SOUL.md and memory"
    )
    parsers[new].add_argument("--on", metavar="MACHINE", help="make it on a connected machine")
    parsers[new].add_argument("--empty", action="store_true", help="leave out Hermes' bundled skills")
    parsers[new].add_argument("--no-copy-keys", action="store_true", help="copy no API key")
    parsers[duplicate].add_argument("new_name", metavar="NEW_NAME", nargs="?")
