"""What differs between messengers. One that has no description here is set up in Hermes, and works alike."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..errors import NotFound, RetinueError
from ..hermes.accounts import NOT_MESSENGERS, Account
from ..hermes.profiles import Profile
from . import telegram


@dataclass(frozen=True)
class Token:
    variable: str
    name: str
    pattern: str
    remedy: str

    def is_in(self, pasted: str) -> bool:
        return bool(re.search(self.pattern, pasted))

    def read(self, pasted: str) -> str:
        """Finds it in a whole message, a URL or a line of settings too. Errors never repeat it."""
        found = set(re.findall(self.pattern, pasted))
        if len(found) > 1:
            raise RetinueError(f"That text holds several {self.name}s. Paste one.")
        if not found:
            raise RetinueError(f"That is no {self.name}. {self.remedy}")
        return str(found.pop())


def _reader(title: str, pattern: str, remedy: str) -> Callable[[list[str]], list[str]]:
    def read_users(typed: list[str]) -> list[str]:
        # A mention, as it is copied from a message, is `<@ID>`.
        users = [word.strip("<@!>") for word in re.split(r"[\s,;]+", " ".join(typed)) if word]
        if not users:
            raise RetinueError(f"Say who may write to the bot, by {title} user id. {remedy}")
        if not all(re.fullmatch(pattern, user) for user in users):
            raise RetinueError(f"That is no {title} user id. {remedy}")
        return list(dict.fromkeys(users))

    return read_users


@dataclass(frozen=True)
class Platform:
    name: str
    title: str
    read_users: Callable[[list[str]], list[str]]
    tokens: tuple[Token, ...] = ()  # The bot's own comes first.
    # Checks a token with the platform and returns the bot's name there. Told whether the account was off.
    connect: Callable[[Profile, str, bool], Awaitable[str]] | None = None
    # Nothing that is on this machine's disk lets a program write as another user.
    proves_sender: bool = False
    # A variable with which messages arrive at a local port instead, under a secret that a bot can read.
    webhook_variable: str = ""
    chat_is_user_id: bool = False  # A direct chat has its user's id, so the bot can write there first.
    longest_command: int = 1500  # What a prompt for approval shows whole.
    shows_text_verbatim: bool = False
    has_approval_buttons: bool = False  # Hermes' own.

    def account(self, profile: Profile) -> Account:
        return Account.of(profile, self.name, needs_token=bool(self.tokens))

    def vouches_for_senders(self, profile: Profile) -> bool:
        return self.proves_sender and not profile.env.get(self.webhook_variable)


TELEGRAM = Platform(
    "telegram",
    "Telegram",
    telegram.read_users,
    (
        Token(
            "TELEGRAM_BOT_TOKEN",
            "Telegram bot token",
            r"(?<![0-9])[0-9]{3,20}:[A-Za-z0-9_-]{30,100}",
            "Paste the one from @BotFather: digits, a colon, then letters.",
        ),
    ),
    connect=telegram.connect,
    proves_sender=True,
    webhook_variable="TELEGRAM_WEBHOOK_URL",
    chat_is_user_id=True,
    longest_command=3000,
    shows_text_verbatim=True,
)
DISCORD = Platform(
    "discord",
    "Discord",
    _reader(
        "Discord", r"[0-9]{15,21}", "Turn on Developer Mode, right-click the name and choose Copy User ID."
    ),
    (
        Token(
            "DISCORD_BOT_TOKEN",
            "Discord bot token",
            r"(?a)\b[\w-]{20,40}\.[\w-]{5,10}\.[\w-]{25,100}",
            "In the Developer Portal, open your application's Bot page and choose Reset Token.",
        ),
    ),
    proves_sender=True,
    longest_command=1000,
    has_approval_buttons=True,
)
SLACK = Platform(
    "slack",
    "Slack",
    _reader(
        "Slack", r"[UW][A-Z0-9]{6,20}", "Open the person's profile, then its menu, and choose Copy member ID."
    ),
    (
        Token(
            "SLACK_BOT_TOKEN",
            "Slack bot token",
            r"xoxb-[A-Za-z0-9-]{20,200}",
            "It begins with xoxb-, and is on your app's page OAuth & Permissions.",
        ),
        Token(
            "SLACK_APP_TOKEN",
            "Slack app token",
            r"xapp-[A-Za-z0-9-]{20,200}",
            "It begins with xapp-. Make one with the scope connections:write on the page Basic Information.",
        ),
    ),
    proves_sender=True,
    has_approval_buttons=True,
)
WITH_FORMS = {platform.name: platform for platform in (TELEGRAM, DISCORD, SLACK)}
_PROVING_SENDERS = ("matrix", "mattermost")
_TITLES = {"irc": "IRC", "sms": "SMS", "whatsapp": "WhatsApp", "ntfy": "ntfy"}


def platform_named(typed: str) -> Platform:
    if (name := typed.lower()) in WITH_FORMS:
        return WITH_FORMS[name]
    if name in NOT_MESSENGERS or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise NotFound(f"{typed[:40]!r} is no messenger. Name one as Hermes does, such as telegram or irc.")
    title = _TITLES.get(name, name.replace("_", " ").title())
    read_users = _reader(title, r"[^*]{1,200}", "Write it as Hermes' list of allowed users does.")
    return Platform(name, title, read_users, proves_sender=name in _PROVING_SENDERS)
