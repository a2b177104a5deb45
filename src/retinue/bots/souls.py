"""A bot's SOUL.md. Some Hermes releases drop the whole file, and tell only their log, if it looks hostile."""

from __future__ import annotations

import re

from ..errors import RetinueError
from ..hermes.home import HermesInfo
from ..hermes.profiles import SOUL, Profile
from ..paths import write_private

# These only shape letters and emoji, as in Persian, and a model reads as well without them.
_JOINERS = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))


def _default(profile: Profile, hermes: HermesInfo) -> str:
    """A description that Hermes would object to here still reaches the bot, in the list of its team."""
    role = f"You are {profile.title}, one of a team of Hermes bots that work for one person."
    whole = f"{role}\n\n{profile.description}"
    return role if _objection(_as_saved(whole, hermes), hermes) else whole


def _as_saved(text: str, hermes: HermesInfo) -> str:
    return (text.translate(_JOINERS) if hermes.soul_screen else text).strip() + "\n"


def is_ours(profile: Profile, hermes: HermesInfo) -> bool:
    """Whether it is the one made from the title and description, which then follows them."""
    return profile.soul == _as_saved(_default(profile, hermes), hermes)


def is_default(profile: Profile, hermes: HermesInfo) -> bool:
    """Whether nobody has written it: it is ours, or the one that Hermes gives every profile."""
    return is_ours(profile, hermes) or profile.soul.strip() == hermes.default_soul.strip()


def write(profile: Profile, text: str, hermes: HermesInfo) -> None:
    """With no text, the one made from the title and description."""
    if (saved := _as_saved(text or _default(profile, hermes), hermes)) != profile.soul:
        write_private(profile.home / SOUL, saved)


def _objection(text: str, hermes: HermesInfo) -> str:
    for pattern in hermes.soul_screen:
        if found := re.search(pattern, text, re.IGNORECASE):
            line = text.count("\n", 0, found.start()) + 1
            return f"because of {found[0][:60]!r} on line {line}. Remove or reword that, or update Hermes."
    return ""


def check(text: str, hermes: HermesInfo) -> None:
    if why := _objection(_as_saved(text, hermes), hermes):
        raise RetinueError(f"This Hermes would ignore all of the bot's {SOUL}, {why}")


def problem(profile: Profile, hermes: HermesInfo) -> str:
    why = _objection(profile.soul, hermes)
    return why and f"This Hermes ignores all of {profile.home / SOUL}, {why}"
