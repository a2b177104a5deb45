"""Commands for other machines, and for the keys that they hold for this one."""

from __future__ import annotations

import os
from typing import Any

from ..errors import RetinueError
from .client import Client, ask_secret, route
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
    when,
)
from .rooms import seats_lost

_KINDS = {"retinue": "Retinue", "hermes": "Hermes only", None: ""}


def _describe(machine: Json) -> None:
    if machine["problem"]:
        say(f"{machine['name']}: {machine['problem']}")
    if machine["missing"]:
        say("\n  - ".join([f"Not available on {machine['name']}:", *machine["missing"]]))


def machines(arguments: Arguments) -> None:
    """List the other machines, and what is missing on each."""
    found = Client().get("machines")["machines"]
    if arguments.json:
        return print_json(found)
    if not found:
        return say("No machines yet. Add one with `retinue machine add NAME --url URL` or `--ssh HOST`.")

    def row(machine: Json) -> list[object]:
        seen = (
            "now" if machine["state"] == "online" else when(machine["seen"]) if machine["seen"] else "never"
        )
        address = f"ssh {machine['ssh']}" if machine["ssh"] else machine["url"] or "in the fleet"
        may = ", ".join(name for name, allowed in machine["may"].items() if allowed)
        return [
            machine["name"],
            address,
            _KINDS[machine["kind"]],
            machine["state"],
            seen,
            machine["bots"],
            may,
        ]

    print_table([["NAME", "ADDRESS", "RUNS", "STATE", "LAST SEEN", "BOTS", "MAY"], *map(row, found)])
    for machine in found:
        _describe(machine)
    return None


def _owners_password(where: str) -> str | None:
    return ask_secret(f"Password of the owner of {where}: ", "RETINUE_MACHINE_PASSWORD")


def add(arguments: Arguments) -> None:
    """Add a machine, or change one. Its bots join the roster.

    Without a key it asks for the password of that machine's owner (a script sets RETINUE_MACHINE_PASSWORD),
    and gets its keys with that. RETINUE_PEER_KEY and RETINUE_MANAGE_KEY stand for the two options.
    """
    client = Client()
    form: Json = {name: getattr(arguments, name) or "" for name in ("name", "url", "ssh", "known_as")}
    form["key"] = arguments.key or os.environ.get("RETINUE_PEER_KEY", "")
    form["manage_key"] = arguments.manage_key or os.environ.get("RETINUE_MANAGE_KEY", "")
    if not (form["key"] or form["manage_key"]):
        if not (password := _owners_password(arguments.ssh or arguments.url or arguments.name)):
            raise RetinueError("Give a key with --key, or set RETINUE_MACHINE_PASSWORD.")
        form |= {"password": password, "manage": not arguments.messages_only}
    machine = client.post("machines", **form)
    say(f"Added {machine['name']}. Bots there: {machine['bots']}. `retinue bots` lists them.")
    _describe(machine)


def remove(arguments: Arguments) -> None:
    """Forget a machine, its keys and the copies of its chats. Its bots stay where they are."""
    client = Client()
    seats = seats_lost(client, lambda bot: bot.endswith(f"@{arguments.name}"))
    confirm(f"Forget {arguments.name}? Messages that wait for it will fail.{seats}", arguments.yes)
    client.call("DELETE", route("machines", arguments.name))
    say(f"Removed {arguments.name}.{seats}")


def unlock(arguments: Arguments) -> None:
    """Allow approving commands on a machine from here, until this server ends.

    It asks for the password of that machine's owner; a script sets RETINUE_MACHINE_PASSWORD.
    """
    client = Client()
    known = [machine for machine in client.get("machines")["machines"] if machine["name"] == arguments.name]
    if not known:
        raise RetinueError(f"There is no machine {arguments.name!r}. `retinue machines` lists them.")
    if not (password := _owners_password(f"{arguments.name} ({known[0]['ssh'] or known[0]['url']})")):
        raise RetinueError("There is no terminal to ask in. Set RETINUE_MACHINE_PASSWORD.")
    client.post("machines", arguments.name, "unlock", password=password)
    say(f"You can now approve commands on {arguments.name}.")


def keys(arguments: Arguments) -> None:
    """List the keys that other machines hold for this one."""
    found = Client().get("keys")["keys"]
    if arguments.json:
        return print_json(found)
    rows = [
        [key["name"], key["scope"], when(key["created"]), when(key["used"]) if key["used"] else "not seen"]
        for key in found
    ]
    return print_table([["MACHINE", "MAY", "GRANTED", "LAST USED"], *rows])


def grant(arguments: Arguments) -> None:
    """Print a key with which another machine can message the bots here. Asks for the owner's password."""
    print(Client().post("keys", name=arguments.name, scope=arguments.scope)["key"])


def revoke(arguments: Arguments) -> None:
    """Revoke a machine's message key, and stop what it has asked for. Its manage key stays."""
    Client().call("DELETE", route("keys", arguments.name, arguments.scope))
    say(f"Revoked the {arguments.scope} key of {arguments.name}.")


def add_commands(commands: Any) -> None:
    offer_json(command(commands, "machines", machines))
    actions = group(commands, "machine", "Add, remove or unlock another machine.")
    parsers = {handler: command(actions, handler.__name__, handler) for handler in (add, remove, unlock)}
    offer_json(command(commands, "keys", keys))
    actions = group(commands, "key", "Grant or revoke another machine's key for this one.")
    for handler in (grant, revoke):
        parsers[handler] = parser = command(actions, handler.__name__, handler)
        scope: Json = {"dest": "scope", "action": "store_const", "const": "manage", "default": "message"}
        parser.add_argument("--manage", help="the key for managing bots and reading their chats", **scope)
    for parser in parsers.values():
        parser.add_argument("name", metavar="NAME", type=str.lower, help="your name for the other machine")
    adding = parsers[add]
    adding.add_argument("--url", help="its address; with --ssh, as seen from that host")
    adding.add_argument("--ssh", metavar="HOST", help="reach it through `ssh HOST`")
    adding.add_argument("--key", help="a message key, or Hermes' API_SERVER_KEY")
    adding.add_argument("--manage-key", metavar="KEY", help="a manage key")
    adding.add_argument("--messages-only", action="store_true", help="with the password, get no manage key")
    adding.add_argument(
        "--as", dest="known_as", metavar="NAME", help="this machine's name there (default: its host name)"
    )
    offer_yes(parsers[remove])
