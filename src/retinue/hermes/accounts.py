"""A profile's accounts on messaging platforms, as Hermes' settings hold them."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from ..errors import RetinueError
from .documents import Document, dig, edit_yaml, mapping, read_text, section, write_env
from .home import Home
from .profiles import CONFIG, ENV, Profile, profile_names

# Platforms of Hermes' gateway on which programs write, and not people.
NOT_MESSENGERS = ("a2a", "api_server", "homeassistant", "msgraph_webhook", "raft", "webhook")
_NAMES_A_PLATFORM = re.compile(r"(?!GATEWAY_)([A-Z_]+?)_(?:BOT_TOKEN|(?:GROUP_)?ALLOWED_USERS)")


def _places(platform: str) -> tuple[tuple[str, ...], ...]:
    """Hermes reads a platform's settings from each of these sections, and a later one wins."""
    return ("gateway", "platforms", platform), ("platforms", platform), (platform,)


def setting(profile: Profile, platform: str, *keys: str) -> object:
    values = (dig(profile.config, *place, *keys) for place in reversed(_places(platform)))
    return next((value for value in values if value is not None), None)


def _listed(value: object) -> list[str]:
    return (
        [str(one) for one in value] if isinstance(value, list) else str(value or "").replace(",", " ").split()
    )


def _paired_users(profile: Profile, platform: str) -> list[str]:
    """Those whom `hermes pairing approve` has let in."""
    for folder in ("pairing", "platforms/pairing"):
        with suppress(ValueError, TypeError, RetinueError):  # There is no such file.
            return list(json.loads(read_text(profile.home / folder / f"{platform}-approved.json")))
    return []


@dataclass(frozen=True)
class Account:
    """A profile's account on one platform."""

    token: str
    users: list[str]
    enabled: bool
    open_to_all: bool

    @classmethod
    def of(cls, profile: Profile, platform: str, *, needs_token: bool) -> Account:
        env, prefix = profile.env, platform.upper()
        token = env.get(f"{prefix}_BOT_TOKEN") or str(setting(profile, platform, "token") or "")
        enabled = has_account(profile, platform) if not needs_token else bool(token)
        enabled = enabled and setting(profile, platform, "enabled") is not False
        users = (
            _listed(env.get(f"{prefix}_ALLOWED_USERS"))
            or _listed(setting(profile, platform, "extra", "allowed_users"))
            or _listed(setting(profile, platform, "allow_from"))
            or _listed(env.get("GATEWAY_ALLOWED_USERS"))
            or (_paired_users(profile, platform) if enabled else [])
        )
        everyone = (env.get(f"{name}_ALLOW_ALL_USERS", "").lower() for name in (prefix, "GATEWAY"))
        return cls(
            token, users, enabled, "*" in users or any(one in ("true", "1", "yes") for one in everyone)
        )


def platforms_of(profile: Profile) -> list[str]:
    """The messengers that its settings name."""
    named = {found[1].lower() for name in profile.env if (found := _NAMES_A_PLATFORM.fullmatch(name))}
    named |= {*mapping(profile.config, "platforms"), *mapping(profile.config, "gateway", "platforms")}
    return sorted(set(map(str, named)).difference(NOT_MESSENGERS))


def _switch(config: Document, platform: str, on: bool) -> None:
    section(config, "platforms", platform)["enabled"] = on
    for place in _places(platform):
        if dig(config, *place, "enabled") is not None:
            section(config, *place)["enabled"] = on


def enable(profile: Profile, platform: str, variables: Mapping[str, str | None]) -> None:
    with edit_yaml(profile.home / CONFIG) as config:
        if variables or not has_account(profile, platform):  # Any change restarts the gateway.
            _switch(config, platform, True)
        write_env(profile.home / ENV, dict(variables))
    (profile.home / "gateway.parked").unlink(missing_ok=True)


def disable(profile: Profile, platform: str, forgotten: Iterable[str]) -> None:
    """`forgotten` are the variables of the tokens to remove."""
    with edit_yaml(profile.home / CONFIG) as config:
        _switch(config, platform, False)
        if removed := dict.fromkeys(forgotten):
            write_env(profile.home / ENV, removed)
            for place in _places(platform):
                (dig(config, *place) or {}).pop("token", None)


def platform_of(target: str) -> str:
    """A target is what `hermes send --to` takes: a platform, and perhaps a chat after a colon."""
    return target.partition(":")[0].lower()


def is_set_up(profile: Profile, platform: str) -> bool:
    """Whether the profile has settings for the platform, be it on or off."""
    has_variables = any(name.startswith(f"{platform.upper()}_") for name in profile.env)
    return has_variables or setting(profile, platform, "enabled") is not None


def has_account(profile: Profile, target: str) -> bool:
    platform = platform_of(target)
    with suppress(RetinueError):  # Its files cannot be read.
        if (enabled := setting(profile, platform, "enabled")) is not None:
            return bool(enabled)
        return is_set_up(profile, platform)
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
