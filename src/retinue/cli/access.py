"""Commands for the owner's password and the signed-in devices."""

from __future__ import annotations

import sys
from typing import Any

from ..errors import LinkRequired, RetinueError
from ..paths import database_file, hermes_root
from .client import Client, ask_secret, route
from .common import Arguments, brief, command, print_table, say, when


def login(_: Arguments) -> None:
    """Print a one-use link that signs a browser in."""
    say(Client().post("signin-links")["link"])


def password(arguments: Arguments) -> None:
    """Set or change the owner's password, which approvals need.

    It signs every browser out. A script gives the new one in RETINUE_NEW_PASSWORD, and the present one in
    RETINUE_PASSWORD. Once a bot has worked, a first password needs the server's link, or RETINUE_LINK.
    """
    if arguments.reset:
        return _reset()
    client = Client()
    chosen = ask_secret("New password: ", "RETINUE_NEW_PASSWORD")
    if chosen is None:
        raise RetinueError("There is no terminal to ask in. Set RETINUE_NEW_PASSWORD.")
    if chosen != ask_secret("Once more: ", "RETINUE_NEW_PASSWORD"):
        raise RetinueError("The two passwords differ, so nothing was changed. Try again.")
    try:
        client.call("PUT", route("password"), {"password": chosen})
    except RetinueError as error:
        asks = error.status == LinkRequired.status
        if not (asks and (link := ask_secret("The link that `retinue up` printed: ", "RETINUE_LINK"))):
            raise
        client.call("PUT", route("password"), {"password": chosen, "code": link.strip().rpartition("#")[2]})
    return say("The password is set.")


def _reset() -> None:
    from ..access.service import Access
    from ..server import sole_server
    from ..store.database import Database
    from ..store.events import Events

    if not sys.stdin.isatty():
        raise RetinueError("Nothing was changed. Run this in a terminal.")
    with sole_server(root := hermes_root()):
        Access(db := Database(database_file(root)), Events(db)).forget_owner()
    say(
        "The password is removed, and every device is signed out. Run `retinue up` and open its "
        "link to set a new one."
    )


def devices(arguments: Arguments) -> None:
    """List the signed-in browsers, or sign one out."""
    client = Client()
    if arguments.sign_out:
        client.call("DELETE", route("devices", arguments.sign_out))
    rows = [
        [row["id"], when(row["seen"]), brief(row["name"], 80)] for row in client.get("devices")["devices"]
    ]
    print_table([["ID", "LAST SEEN", "BROWSER"], *rows])


def add_commands(commands: Any) -> None:
    command(commands, "login", login)
    reset = "remove a lost password; stop the server first"
    command(commands, "password", password).add_argument("--reset", action="store_true", help=reset)
    command(commands, "devices", devices).add_argument(
        "--sign-out", metavar="ID", help="sign out the browser with this id"
    )
