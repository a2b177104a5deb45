"""Commands for a bot in Telegram, and for its stickers and web research."""

from __future__ import annotations

import sys
import time
from typing import Any

from ..errors import RetinueError
from .client import Client, ask_secret, route
from .common import Arguments, Json, command, group, offer_json, print_json, print_table, read_input, say

_SECONDS_TO_CONNECT = 120


def _word(on: bool) -> str:
    return "on" if on else "off"


def _settled(client: Client, channels: Json) -> Json:
    deadline = time.monotonic() + _SECONDS_TO_CONNECT
    while channels["telegram"]["state"] in ("starting", "stopping") and time.monotonic() < deadline:
        time.sleep(0.2)
        channels = client.get("bots", channels["bot"], "channels")
    return channels


def _report(client: Client, channels: Json, arguments: Arguments) -> None:
    if not arguments.no_wait:
        channels = _settled(client, channels)
    bot, telegram = channels["bot"], channels["telegram"]
    if telegram["state"] == "failed":
        raise RetinueError(f"The settings are saved. {telegram['detail']}")
    if arguments.json:
        print_json(channels)
    elif telegram["state"] == "connected":
        say(f"{bot} answers at https://t.me/{telegram['username']}. {telegram['detail']}".strip())
    else:
        say(telegram["detail"] or f"{bot} no longer answers in Telegram.")


def status(arguments: Arguments) -> None:
    """Show which bots answer in Telegram, and which have stickers and web research."""
    client = Client()
    bots = (
        [client.get("bots", arguments.bot, "channels")]
        if arguments.bot
        else client.get("channels")["channels"]
    )
    if arguments.json:
        return print_json(bots[0] if arguments.bot else bots)

    def row(channels: Json) -> list[object]:
        telegram = channels["telegram"]
        address = f"@{telegram['username']}" if telegram["username"] else ""
        users = "everyone" if telegram["open_to_all"] else ",".join(telegram["users"])
        switches = [_word(channels[name]) for name in ("stickers", "research")]
        return [channels["bot"], telegram["state"], address, users, *switches, telegram["detail"]]

    return print_table([["BOT", "TELEGRAM", "AS", "USERS", "STICKERS", "RESEARCH", ""], *map(row, bots)])


def on(arguments: Arguments) -> None:
    """Have a bot answer in Telegram.

    The token from @BotFather is asked for, or read from RETINUE_TELEGRAM_TOKEN or standard input.
    """
    client, token = Client(), None
    before = client.get("bots", arguments.bot, "channels")
    if arguments.new_token or not before["telegram"]["has_token"]:
        token = ask_secret("Token from @BotFather: ", "RETINUE_TELEGRAM_TOKEN")
        token = token if token or sys.stdin.isatty() else read_input("-")
        if not token:
            raise RetinueError("No token was given. Get one from @BotFather, and type it in or pipe it in.")
    form = {"token": token, "users": arguments.user}
    _report(client, client.call("PUT", route("bots", before["bot"], "telegram"), form), arguments)


def off(arguments: Arguments) -> None:
    """Take a bot off Telegram."""
    client = Client()
    path = route("bots", arguments.bot, "telegram", forget=arguments.forget)
    _report(client, client.call("DELETE", path), arguments)


def _switch(name: str, arguments: Arguments) -> None:
    client = Client()
    if arguments.state:
        channels = client.call(
            "PATCH", route("bots", arguments.bot, "channels"), {name: arguments.state == "on"}
        )
    else:
        channels = client.get("bots", arguments.bot, "channels")
    say(f"{name.capitalize()} for {channels['bot']}: {_word(channels[name])}.")
    if channels["telegram"]["state"] == "restart_needed":
        say(channels["telegram"]["detail"])
    elif name == "stickers" and channels[name] and not channels["telegram"]["on"]:
        say(f"It sends them in Telegram. Connect it with `retinue telegram on {channels['bot']} --user ID`.")


def stickers(arguments: Arguments) -> None:
    """Turn a bot's Telegram stickers on or off."""
    _switch("stickers", arguments)


def research(arguments: Arguments) -> None:
    """Turn a bot's web research on or off."""
    _switch("research", arguments)


def add_commands(commands: Any) -> None:
    actions = group(commands, "telegram", "Have a bot answer in Telegram.")
    parsers = {handler: command(actions, handler.__name__, handler) for handler in (on, off, status)}
    for handler, parser in parsers.items():
        parser.add_argument("bot", metavar="BOT", nargs="?" if handler is status else None)
        offer_json(parser)
    for handler in (on, off):
        parsers[handler].add_argument("--no-wait", action="store_true", help="do not wait for the gateway")
    parsers[on].add_argument(
        "--user", action="append", metavar="ID", help="a Telegram user who may write to it; repeatable"
    )
    parsers[on].add_argument("--new-token", action="store_true", help="replace the token that it has")
    parsers[off].add_argument("--forget", action="store_true", help="remove its token too")
    for handler in (stickers, research):
        parser = command(commands, handler.__name__, handler)
        parser.add_argument("bot", metavar="BOT")
        parser.add_argument("state", nargs="?", type=str.lower, choices=("on", "off"))
