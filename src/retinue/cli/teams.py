"""Commands that export and import a team."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import RetinueError
from .client import Client
from .common import (
    Arguments,
    Json,
    brief,
    command,
    confirm,
    offer_yes,
    print_json,
    print_table,
    printable,
    read_input,
    say,
)


def export(arguments: Arguments) -> None:
    """Write bots with their rooms and routines as a team file, with no keys, chats or memory."""
    team = Client().post("teams", "export", bots=arguments.bots)
    if not arguments.output:
        sys.stdout.write(team["text"])
    else:
        try:
            Path(arguments.output).expanduser().write_text(team["text"], encoding="utf-8")
        except OSError as error:
            raise RetinueError(
                f"Cannot write {arguments.output}: {error.strerror}. Check the path."
            ) from None
    for note in team["notes"]:
        print(printable(note), file=sys.stderr)


def _bot_lines(bot: Json) -> Iterator[str]:
    entry = bot["entry"]
    if bot["is_new"]:
        yield f"Adds the bot {entry['name']}: {brief(entry['description'], 90)}".removesuffix(": ")
        if entry["model"]:
            yield f"  on the model {entry['model']}"
        if entry["toolsets"]:
            yield "  with " + ", ".join(
                f"{name} {'on' if on else 'off'}" for name, on in entry["toolsets"].items()
            )
    else:
        yield f"Keeps your bot {entry['name']}"
    yield from (f"  adds the skill {source}" for source in entry["skills"])
    for server in bot["servers"]:  # In full and on one line, since the owner is agreeing to run it.
        yield f"  adds the MCP server {server['name']}: " + server["runs"].replace("\n", "\\n")
    for one in entry["routines"]:
        yield f"  adds the routine {one['name']}, paused, {one['schedule']}: {brief(one['prompt'])}"


def _say_plan(plan: Json) -> None:
    lines = [line for bot in plan["bots"] for line in _bot_lines(bot)]
    for room in plan["rooms"]:
        verb, entry = "Adds the" if room["is_new"] else "Keeps your", room["entry"]
        lines.append(f"{verb} room {entry['name']}: {', '.join(entry['members'])}")
    say("\n".join([*lines, *plan["notes"]]))


def import_team(arguments: Arguments) -> None:
    """Add a team from a file, or a starter team. It shows what it will add, and asks first.

    With no TEAM, it lists the starter teams.
    """
    client, typed = Client(), arguments.team
    if not typed:
        rows = [[one["id"], one["description"]] for one in client.get("teams", "starters")["starters"]]
        return print_table([["STARTER", ""], *rows])
    is_file = typed == "-" or "." in typed or "/" in typed or Path(typed).is_file()
    form: Json = {"text": read_input(typed)} if is_file else {"starter": typed}
    folder = str(Path(arguments.cwd).expanduser().absolute()) if arguments.cwd else ""
    form |= {"folder": folder, "tools": not arguments.no_tools}
    plan = client.post("teams", "preview", **form)
    if arguments.json:
        return print_json(plan)
    _say_plan(plan)
    if plan["is_empty"]:
        return say("You already have everything in this team.")
    if not folder and any(bot["is_new"] and bot["entry"]["project"] for bot in plan["bots"]):
        say("These bots are meant to work in a project. Give its folder with --cwd, or they use their own.")
    if arguments.dry_run:
        return None
    confirm("Add this?", arguments.yes)
    done = client.post("teams", "import", **form)
    return say("\n".join([f"The team is ready: {', '.join(done['bots'])}.", *done["notes"]]))


def add_commands(commands: Any) -> None:
    parser = command(commands, "export", export)
    parser.add_argument("bots", metavar="BOT", nargs="*", help="default: all on this machine")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser = command(commands, "import", import_team)
    parser.add_argument("team", metavar="TEAM", nargs="?", help="a file, - for standard input, or a starter")
    parser.add_argument("--cwd", metavar="FOLDER", help="the folder for the bots that work in a project")
    parser.add_argument("--no-tools", action="store_true", help="leave out its skills and MCP servers")
    parser.add_argument("--dry-run", action="store_true", help="only show what it would add")
    parser.add_argument("--json", action="store_true", help="only show what it would add, in full, as JSON")
    offer_yes(parser)
