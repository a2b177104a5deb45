"""Commands for a bot in messengers, and for its stickers and web research."""

from __future__ import annotations

import sys
import time
from argparse import BooleanOptionalAction
from typing import Any

from ..errors import RetinueError
from .client import Client, ask_secret, route
from .common import Arguments, Json, command, group, offer_json, print_json, print_table, read_input, say

_SECONDS_TO_CONNECT = 120
# Each one's title, and what to call its tokens.
_WITH_COMMANDS = {
    "telegram": ("Telegram", ["Token from @BotFather"]),
    "discord": ("Discord", ["Bot token from Discord's Developer Portal"]),
    "slack": ("Slack", ["Bot token (xoxb-…)", "App token (xapp-…)"]),
}


def _word(on: bool) -> str:
    return "on" if on else "off"


def _accounts(channels: Json) -> list[Json]:
    return [*(channels[platform] for platform in _WITH_COMMANDS), *channels["others"]]


def _account(channels: Json, platform: str) -> Json:
    for account in _accounts(channels):
        if account["platform"] == platform:
            return account
    raise RetinueError(
        f"{channels['bot']} has no account on {platform!r}. `retinue messenger status` lists them."
    )


def _settled(client: Client, channels: Json, platform: str) -> Json:
    deadline = time.monotonic() + _SECONDS_TO_CONNECT
    while _account(channels, platform)["state"] in ("starting", "stopping") and time.monotonic() < deadline:
        time.sleep(0.2)
        channels = client.get("bots", channels["bot"], "channels")
    return channels


def _report(client: Client, channels: Json, arguments: Arguments) -> None:
    if not arguments.no_wait:
        channels = _settled(client, channels, arguments.platform)
    bot, account = channels["bot"], _account(channels, arguments.platform)
    if account["state"] == "failed":
        raise RetinueError(f"The settings are saved. {account['detail']}")
    if arguments.json:
        print_json(channels)
    elif account["state"] == "connected":
        where = f"at https://t.me/{account['username']}" if account["username"] else f"in {account['title']}"
        say(f"{bot} answers {where}. {account['detail']}".strip())
    else:
        say(account["detail"] or f"{bot} no longer answers in {account['title']}.")


def status(arguments: Arguments) -> None:
    """Show which bots answer there and to whom, and which have stickers and web research."""
    client, platform = Client(), arguments.platform
    bots = (
        [client.get("bots", arguments.bot, "channels")]
        if arguments.bot
        else client.get("channels")["channels"]
    )
    if arguments.json:
        return print_json(bots[0] if arguments.bot else bots)

    def row(channels: Json, account: Json) -> list[object]:
        address = f"@{account['username']}" if account["username"] else ""
        users = "everyone" if account["open_to_all"] else ",".join(account["users"])
        people = [address, users, account["owner"] or ""]
        switches = [_word(channels[name]) for name in ("stickers", "research")]
        return [channels["bot"], account["title"], account["state"], *people, *switches, account["detail"]]

    rows = [
        row(channels, account)
        for channels in bots
        for account in _accounts(channels)
        if (account["platform"] == platform if platform else account["on"] or account["users"])
    ]
    if not rows:
        return say("No bot is in a messenger. Connect one with `retinue telegram on BOT --user ID`.")
    return print_table([["BOT", "IN", "STATE", "AS", "USERS", "OWNER", "STICKERS", "RESEARCH", ""], *rows])


def _ask_for_tokens(platform: str) -> str:
    questions, variable = _WITH_COMMANDS[platform][1], f"RETINUE_{platform.upper()}_TOKEN"
    tokens = "\n".join(ask_secret(f"{question}: ", variable) or "" for question in questions).strip()
    tokens = tokens if tokens or sys.stdin.isatty() else read_input("-")
    if not tokens:
        raise RetinueError(f"No token was given. Type it in or pipe it in. ({questions[0]})")
    return tokens


def on(arguments: Arguments) -> None:
    """Have a bot answer there. The owner's direct messages go to its Bot Chat.

    A token is asked for, or read from standard input or from RETINUE_TELEGRAM_TOKEN, RETINUE_DISCORD_TOKEN or
    RETINUE_SLACK_TOKEN. Slack needs two, which can be given in one text.
    """
    client, platform = Client(), arguments.platform
    before = client.get("bots", arguments.bot, "channels")
    needs_token = platform in _WITH_COMMANDS and (arguments.new_token or not before[platform]["has_token"])
    form = {
        "token": _ask_for_tokens(platform) if needs_token else None,
        "users": arguments.user,
        "owner": arguments.owner,
        "approves": arguments.approves,
        "trusts_guests": arguments.trust_guests,
    }
    _report(client, client.call("PUT", route("bots", before["bot"], "messengers", platform), form), arguments)


def off(arguments: Arguments) -> None:
    """Stop a bot from answering there."""
    client = Client()
    path = route("bots", arguments.bot, "messengers", arguments.platform, forget=arguments.forget)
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


def _add_actions(actions: Any, platform: str | None) -> None:
    """Without a platform, `on` and `off` take it as an argument."""
    parsers = {handler: command(actions, handler.__name__, handler) for handler in (on, off, status)}
    for handler, parser in parsers.items():
        parser.add_argument("bot", metavar="BOT", nargs="?" if handler is status else None)
        if platform or handler is status:
            parser.set_defaults(platform=platform)
        else:
            parser.add_argument(
                "platform",
                metavar="PLATFORM",
                type=str.lower,
                help="the platform's name in Hermes, such as matrix",
            )
        offer_json(parser)
    for handler in (on, off):
        parsers[handler].add_argument("--no-wait", action="store_true", help="do not wait for the gateway")
    add = parsers[on].add_argument
    add("--user", action="append", metavar="ID", help="a user who may write to it; can be repeated")
    add("--owner", metavar="ID", help="your own id, if there are several users")
    add("--trust-guests", action=BooleanOptionalAction, help="let other users use its tools without approval")
    add("--new-token", action="store_true", help="replace the token that it has")
    if platform:
        parsers[on].set_defaults(approves=None)
    else:
        add(
            "--approves",
            action=BooleanOptionalAction,
            help="let the owner approve commands, though the platform does not prove who is writing",
        )
    parsers[off].add_argument("--forget", action="store_true", help="remove its token too")


def add_commands(commands: Any) -> None:
    for platform, (title, _) in _WITH_COMMANDS.items():
        _add_actions(group(commands, platform, f"Have a bot answer in {title}."), platform)
    _add_actions(
        group(commands, "messenger", "Have a bot answer on any platform that is set up in Hermes."), None
    )
    for handler in (stickers, research):
        parser = command(commands, handler.__name__, handler)
        parser.add_argument("bot", metavar="BOT")
        parser.add_argument("state", nargs="?", type=str.lower, choices=("on", "off"))
