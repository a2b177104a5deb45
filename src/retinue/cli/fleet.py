"""Commands for a fleet: machines that all connect to one hub."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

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
    read_input,
    say,
    when,
)

_NO_FLEET = (
    "This machine is in no fleet. Start one with `retinue fleet host`, "
    "or join one with `retinue fleet join TOKEN`."
)


def _given(typed: str | None) -> str:
    if typed != "-":
        return typed or ""
    text = read_input("-")
    if sys.stderr.isatty():  # The owner's password is asked for next, and the pipe cannot give it.
        with suppress(OSError):
            sys.stdin = Path("/dev/tty").open()  # noqa: SIM115
    return text


def _sharing(fleet: Json) -> str:
    shared = fleet["shared"]
    return "It shares " + ("all its bots." if shared is None else f"{', '.join(shared) or 'no bots'}.")


def _describe(fleet: Json) -> None:
    hub = "the hub of a fleet" if fleet["hub"] == fleet["name"] else f"in the fleet of {fleet['hub']}"
    say(f"This machine is {fleet['name']}, {hub} at {', '.join(fleet['addresses'])}. {_sharing(fleet)}")
    if fleet["state"] != "connected":
        say(fleet["problem"] or "It is not connected yet.")


def status(arguments: Arguments) -> None:
    """Show the fleet, its members and its open invitations."""
    client = Client()
    fleet = client.get("fleet")["fleet"]
    if arguments.json:
        return print_json(fleet)
    if not fleet:
        return say(_NO_FLEET)
    _describe(fleet)
    bots = {machine["name"]: machine["bots"] for machine in client.get("machines")["machines"]}
    away = "away" if fleet["state"] == "connected" else "unknown"
    rows = [
        [
            one["name"],
            "online" if one["online"] else away,
            bots.get(one["name"], ""),
            "yes" if one["manages"] else "no",
        ]
        for one in fleet["members"]
    ]
    rows += [[one["name"], f"invited until {when(one['expires'])}", "", ""] for one in fleet["invitations"]]
    if rows:
        print_table([["MEMBER", "STATE", "BOTS", "MAY MANAGE THIS MACHINE"], *rows])
    for member in fleet["members"]:
        if member["problem"]:
            say(f"{member['name']}: {member['problem']}")
    return None


def host(arguments: Arguments) -> None:
    """Start a fleet, with this machine as its hub and first member. Asks for the owner's password.

    Retinue runs a nats-server for it, unless --url names an existing server or cluster.
    """
    form = {"name": arguments.name or "", "address": arguments.address or "", "url": _given(arguments.url)}
    authority = read_input(arguments.ca) if arguments.ca else ""
    _describe(Client().post("fleet", authority=authority, shared=arguments.share, **form)["fleet"])
    say("Add a machine with `retinue fleet invite NAME`.")


def invite(arguments: Arguments) -> None:
    """On the hub, print a token with which one machine can join as NAME. Asks for the owner's password."""
    print(Client().post("fleet", "invitations", name=arguments.name, hours=arguments.hours)["token"])


def join(arguments: Arguments) -> None:
    """Join a fleet with a token from its hub. Asks for the owner's password."""
    _describe(Client().post("fleet", "join", token=_given(arguments.token), shared=arguments.share)["fleet"])


def leave(arguments: Arguments) -> None:
    """Leave the fleet. On the hub, this ends the fleet for every member. Asks for the owner's password."""
    client = Client()
    if not (fleet := client.get("fleet")["fleet"]):
        return say(_NO_FLEET)
    ends = fleet["hub"] == fleet["name"] and fleet["state"] not in ("copy", "standby")
    question = "End the fleet for all its members?" if ends else "Leave the fleet?"
    confirm(
        f"{question} Their bots leave this roster and its rooms, and waiting messages fail.", arguments.yes
    )
    if client.call("DELETE", route("fleet"))["hub_knows"]:
        return say("Ended the fleet." if ends else "Left the fleet.")
    return say(
        f"Left the fleet. The hub could not be told, so run `retinue fleet remove {fleet['name']}` there."
    )


def remove(arguments: Arguments) -> None:
    """On the hub, cut a member off, or withdraw an invitation. Asks for the owner's password."""
    client = Client()
    question = (
        f"Remove {arguments.name}? Its bots leave every roster and room, and messages that wait for it fail."
    )
    confirm(question, arguments.yes)
    client.call("DELETE", route("fleet", "members", arguments.name))
    say(f"Removed {arguments.name}.")


def share(arguments: Arguments) -> None:
    """Choose the only bots here that the other members see. Asks for the owner's password."""
    shared = None if arguments.all else arguments.bots
    fleet = Client().call("PUT", route("fleet", "shared"), {"shared": shared})["fleet"]
    say(f"This machine is {fleet['name']}. {_sharing(fleet)}")


def allow(arguments: Arguments) -> None:
    """Let a member manage the shared bots here and read their chats. Asks for the owner's password."""
    Client().call("PUT", route("fleet", "managers", arguments.name))
    say(f"{arguments.name} may now manage this machine.")


def disallow(arguments: Arguments) -> None:
    """Let a member only message the bots here again. Asks for the owner's password."""
    Client().call("DELETE", route("fleet", "managers", arguments.name))
    say(f"{arguments.name} may not manage this machine.")


def resume(arguments: Arguments) -> None:
    """Have a moved, copied or restored home replace the original member. Asks for the owner's password.

    It also gives the hub a new address, or tells a member of one.
    """
    _describe(Client().post("fleet", "resume", address=_given(arguments.address))["fleet"])


def add_commands(commands: Any) -> None:
    actions = group(commands, "fleet", "Connect many machines through one hub.")
    handlers = (status, host, invite, join, share, allow, disallow, remove, leave, resume)
    parsers = {handler: command(actions, handler.__name__, handler) for handler in handlers}
    offer_json(parsers[status])
    hosting = parsers[host]
    hosting.add_argument("--name", help="this machine's name in the fleet (default: its host name)")
    where = hosting.add_mutually_exclusive_group()
    where.add_argument(
        "--address",
        metavar="HOST:PORT",
        help="where members reach this machine (default: its addresses, port 8748)",
    )
    where.add_argument(
        "--url", help="an existing NATS server, or several with commas; - reads standard input"
    )
    hosting.add_argument("--ca", metavar="FILE", help="with --url, the certificate authority to trust")
    parsers[join].add_argument("token", metavar="TOKEN", help="the invitation; - reads standard input")
    for handler in (host, join):
        parsers[handler].add_argument(
            "--share", nargs="*", metavar="BOT", help="share only these bots (default: all)"
        )
    for handler in (invite, allow, disallow, remove):
        parsers[handler].add_argument("name", metavar="NAME", type=str.lower, help="the member's name")
    parsers[invite].add_argument(
        "--hours", type=float, default=24, help="how long it stays valid (default: 24)"
    )
    which = parsers[share].add_mutually_exclusive_group(required=True)
    which.add_argument("bots", nargs="*", default=[], metavar="BOT", help="the bots to share")
    which.add_argument("--all", action="store_true", help="share every bot, including later ones")
    which.add_argument("--none", action="store_true", help="share no bot")
    for handler in (remove, leave):
        offer_yes(parsers[handler])
    parsers[resume].add_argument("--address", metavar="HOST:PORT", help="the hub's new address, or NATS URL")
