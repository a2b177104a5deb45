"""Which profiles have an account on a messaging platform."""

from __future__ import annotations

import difflib
from contextlib import suppress

from ..errors import RetinueError
from .documents import dig
from .home import Home
from .profiles import Profile, profile_names


def platform_of(target: str) -> str:
    """A target is what `hermes send --to` takes: a platform, and perhaps a chat after a colon."""
    return target.partition(":")[0].lower()


def has_account(profile: Profile, target: str) -> bool:
    platform = platform_of(target)
    with suppress(RetinueError):  # Its files cannot be read.
        if (enabled := dig(profile.config, "platforms", platform, "enabled")) is not None:
            return bool(enabled)
        return any(name.startswith(f"{platform.upper()}_") for name in profile.env)
    return False


def profiles_on(home: Home, target: str) -> list[Profile]:
    """The main profile comes first."""
    return [
        profile for profile in map(home.profile, profile_names(home.root)) if has_account(profile, target)
    ]


def check_platform(home: Home, target: str) -> None:
    """A platform that a plugin adds is known by a profile's account on it."""
    if (platform := platform_of(target)) not in home.hermes.platforms and not profiles_on(home, target):
        close = difflib.get_close_matches(platform, home.hermes.platforms, 1)
        advice = f"Did you mean {close[0]}?" if close else "Set it up in Hermes first."
        raise RetinueError(f"No profile is on a platform named {platform!r}. {advice}")
