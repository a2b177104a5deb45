"""Commands for a bot's skills and MCP servers."""

from __future__ import annotations

import base64
import shlex
from itertools import islice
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
    opened,
    print_json,
    print_table,
    read_input,
    say,
)

_NEXT_STEPS = {
    "taken": "{bot} has a skill named {name} already. Add --replace to replace it.",
    "doubtful": "Hermes' scan advises caution. Read the skill, and add --accept if you trust it.",
    "blocked": "Hermes' scan finds {name} dangerous, so it cannot be added.",
}
_FILES_READ = 1000


def _state(one: Json) -> str:
    return "on" if one["enabled"] else "off"


def skills(arguments: Arguments) -> None:
    """List a bot's skills and MCP servers."""
    client = Client()
    found = client.get("bots", arguments.bot, "skills") | client.get("bots", arguments.bot, "mcp-servers")
    if arguments.json:
        return print_json(found)
    if rows := [[one["name"], _state(one), brief(one["description"], 80)] for one in found["skills"]]:
        print_table([["SKILL", "", ""], *rows])
    else:
        say("It has no skills. `retinue skill search WORDS` finds some.")
    if rows := [[one["name"], _state(one), f"{one['line']}  {one['problem']}"] for one in found["servers"]]:
        print_table([["MCP SERVER", "", ""], *rows])
    return None


def search(arguments: Arguments) -> None:
    """Search Hermes' hub of skills."""
    found = Client().get("skill-hub", query=" ".join(arguments.words))["skills"]
    if arguments.json:
        return print_json(found)
    rows = [[one["source"], one["trust"], brief(one["description"], 70)] for one in found]
    return print_table([["SOURCE", "TRUST", ""], *rows]) if rows else say("No skill fits. Try another word.")


def _files(path: Path) -> Json:
    from ..bots import skill_files

    paths = list(islice(skill_files.in_folder(path), _FILES_READ)) if path.is_dir() else [path]
    if not paths:
        raise RetinueError(f"{path} is empty. Give the folder that holds the skill's SKILL.md.")
    skill_files.check_size([one.stat().st_size for one in paths])
    files = {}
    for one in paths:
        with opened(str(one)) as file:
            files[str(one.relative_to(path.parent))] = base64.b64encode(file.read()).decode()
    return files


def _say_findings(findings: list[Json]) -> None:
    for one in findings:
        say(f"{one['severity']}: {one['file']}:{one['line']}: {one['description']}")


def add_skill(arguments: Arguments) -> None:
    """Scan a skill and give it to a bot. SOURCE is a folder, a file, a URL or a name in Hermes' hub."""
    typed, path = arguments.source, Path(arguments.source).expanduser()
    if typed.startswith(("/", "./", "../", "~")) and not path.exists():
        raise RetinueError(f"There is no {path}. Check the path.")
    body = {"files": _files(path.resolve())} if typed and path.exists() else {"source": typed}
    done = Client().post(
        "bots", arguments.bot, "skills", replace=arguments.replace, accept=arguments.accept, **body
    )
    _say_findings(done["findings"])
    if done["outcome"] != "added":
        raise RetinueError(_NEXT_STEPS[done["outcome"]].format(bot=arguments.bot, name=done["name"]))
    say(f"{arguments.bot} has the skill {done['name']} from its next turn.")


def show_skill(arguments: Arguments) -> None:
    """Print a skill, and where its files are."""
    found = Client().get("bots", arguments.bot, "skills", arguments.name)
    source = f"\nFrom {found['source']}" if found["source"] else ""
    say(f"{found['text'].rstrip()}\n\nIn {found['folder']}: {', '.join(found['files'])}{source}")


def test_skill(arguments: Arguments) -> None:
    """Scan a skill again, and check that the bot can load it and has the keys that it needs."""
    done = Client().post("bots", arguments.bot, "skills", arguments.name, "test")
    _say_findings(done["findings"])
    say(f"The verdict of Hermes' scan: {done['verdict']}.")
    if done["problem"]:
        raise RetinueError(done["problem"])
    say("The bot can use it.")


def remove_skill(arguments: Arguments) -> None:
    """Delete a skill and its files."""
    confirm(f"Delete the skill {arguments.name} of {arguments.bot}?", arguments.yes)
    Client().call("DELETE", route("bots", arguments.bot, "skills", arguments.name))


def _secret(name: str) -> str:
    if (value := ask_secret(f"{name}: ", name)) is None:
        raise RetinueError(f"There is no terminal to ask in. Give the value in the variable {name}.")
    return value


def _pairs(typed: list[str], separator: str) -> dict[str, str]:
    parts = (one.partition(separator) for one in typed)
    return {name.strip(): value if given else _secret(name) for name, given, value in parts}


def _say_tools(found: Json) -> None:
    say(f"{found['name']} works. Its tools: {', '.join(tool['name'] for tool in found['tools']) or 'none'}.")


def add_server(arguments: Arguments) -> None:
    """Give a bot an MCP server. It is saved only if it answers.

    SERVER is a URL, a command in quotes, or `-` for JSON on standard input.
    """
    words = arguments.server
    server = read_input("-") if words == ["-"] else words[0] if len(words) == 1 else shlex.join(words)
    found = Client().post(
        *("bots", arguments.bot, "mcp-servers"),
        name=arguments.name,
        server=server,
        env=_pairs(arguments.env, "="),
        headers=_pairs(arguments.header, ":"),
        replace=arguments.replace,
        test=not arguments.no_test,
    )
    if not arguments.no_test:
        _say_tools(found)
    say(f"{arguments.bot} has it from its next turn.")


def test_server(arguments: Arguments) -> None:
    """Start an MCP server, or connect to it, and list its tools."""
    _say_tools(Client().post("bots", arguments.bot, "mcp-servers", arguments.name, "test"))


def set_keys(arguments: Arguments) -> None:
    """Ask for the keys that an MCP server lacks, or for new ones. A script gives them in variables."""
    client = Client()
    path = route("bots", arguments.bot, "mcp-servers", arguments.name)
    known = [
        one
        for one in client.get("bots", arguments.bot, "mcp-servers")["servers"]
        if one["name"] == arguments.name
    ]
    keys = {name: _secret(name) for one in known for name in one["missing"] or one["variables"]}
    now = client.call("PATCH", path, {"keys": keys})
    say(
        now["problem"]
        or (f"Saved. {now['name']} is {_state(now)}." if keys else f"{now['name']} uses no keys.")
    )


def remove_server(arguments: Arguments) -> None:
    """Remove an MCP server and its keys."""
    confirm(f"Remove the MCP server {arguments.name} of {arguments.bot}?", arguments.yes)
    Client().call("DELETE", route("bots", arguments.bot, "mcp-servers", arguments.name))


def add_commands(commands: Any) -> None:
    def about(actions: Any, action: str, handler: Any, subject: str = "name") -> Any:
        parser = command(actions, action, handler)
        parser.add_argument("bot", metavar="BOT")
        parser.add_argument(subject, metavar=subject.upper())
        if action == "add":
            parser.add_argument("--replace", action="store_true", help="replace the one of that name")
        if action == "remove":
            offer_yes(parser)
        return parser

    offer_json(parser := command(commands, "skills", skills))
    parser.add_argument("bot", metavar="BOT")

    skill = group(commands, "skill", "Find, add, read, test and remove skills.")
    offer_json(parser := command(skill, "search", search))
    parser.add_argument("words", metavar="WORD", nargs="*")
    about(skill, "add", add_skill, "source").add_argument(
        "--accept", action="store_true", help="add it though the scan advises caution"
    )
    for action, handler in {"show": show_skill, "test": test_skill, "remove": remove_skill}.items():
        about(skill, action, handler)

    mcp = group(commands, "mcp", "Add, test and remove MCP servers.")
    parser = about(mcp, "add", add_server)
    parser.add_argument("server", metavar="SERVER", nargs="+")
    asked = "give only the name to be asked for the value"
    parser.add_argument(
        "--env", metavar="NAME=VALUE", action="append", default=[], help=f"for a command; {asked}"
    )
    parser.add_argument(
        "--header", metavar="NAME:VALUE", action="append", default=[], help=f"for a URL; {asked}"
    )
    parser.add_argument("--no-test", action="store_true", help="save it without trying it")
    for action, handler in {"test": test_server, "keys": set_keys, "remove": remove_server}.items():
        about(mcp, action, handler)
