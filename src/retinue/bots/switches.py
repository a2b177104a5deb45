"""A bot's skills, toolsets and MCP servers. A switch holds on every platform."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..checks import comparable
from ..errors import RetinueError
from ..hermes import admin
from ..hermes.documents import Document, dig, edit_yaml, mapping, section
from ..hermes.home import HermesInfo
from ..hermes.profiles import CONFIG, Profile
from .keys import without_secrets

Switches = dict[str, dict[str, bool]]
_fresh: Document = {}  # What a fresh bot has depends on the installed Hermes alone.
KINDS = {"skills": "skill", "toolsets": "toolset", "mcp_servers": "MCP server"}


@dataclass(frozen=True)
class Ability:
    name: str
    description: str
    enabled: bool


@dataclass(frozen=True)
class Abilities:
    skills: list[Ability]
    toolsets: list[Ability]
    mcp_servers: list[Ability]


def _servers(profile: Profile) -> Document:
    return mapping(profile.config, "mcp_servers")


def _names(value: Any) -> set[str]:
    return {value} if isinstance(value, str) else set(value or ())


def skills_off(profile: Profile) -> set[str]:
    return _names(dig(profile.config, "skills", "disabled"))


def chosen_toolsets(profile: Profile, hermes: HermesInfo) -> dict[str, bool]:
    """The toolsets that its settings switch on or off, here or through `hermes tools`."""
    listed = _names(dig(profile.config, "platform_toolsets", "cli"))
    is_choice = listed and not any(name.startswith("hermes-") for name in listed)  # Those stand for many.
    chosen = {name: name in listed for name in hermes.toolsets} if is_choice else {}
    return chosen | dict.fromkeys(sorted(_names(dig(profile.config, "agent", "disabled_toolsets"))), False)


async def skills(profile: Profile) -> list[Ability]:
    found, off = await admin.call(profile.home, "management.skills"), skills_off(profile)
    return [Ability(**skill, enabled=skill["name"] not in off) for skill in found]


async def _found(profile: Profile | None, main: Profile) -> Document:
    if profile:
        return dict(await admin.call(profile.home, "management.abilities"))
    if not _fresh:
        _fresh.update(await admin.call_in_empty_home(main.root, "management.abilities", seed=True))
    return _fresh


async def abilities(profile: Profile | None, main: Profile) -> Abilities:
    """What the bot, or with None a fresh one, has. It may also borrow the main profile's servers."""
    found = await _found(profile, main)
    off = skills_off(profile) if profile else ()
    own = _servers(profile) if profile else {}
    return Abilities(
        [Ability(**skill, enabled=skill["name"] not in off) for skill in found["skills"]],
        [Ability(**toolset) for toolset in found["toolsets"]],
        [
            Ability(name, "", name in own and dig(own, name, "enabled") is not False)
            for name in _servers(main) | own
        ],
    )


async def _known(
    kind: str, wanted: Collection[str], profile: Profile, main: Profile, hermes: HermesInfo
) -> list[str]:
    """Asks Hermes for no more than it takes: only a plugin's toolset needs the plugins loaded."""
    if kind == "mcp_servers":
        return list(_servers(main) | _servers(profile))
    if kind == "skills":
        return [skill.name for skill in await skills(profile)]
    if set(wanted) <= set(hermes.toolsets):
        return list(hermes.toolsets)
    return [toolset["name"] for toolset in (await _found(profile, main))["toolsets"]]


async def checked(switches: Switches, profile: Profile, main: Profile, hermes: HermesInfo) -> Switches:
    """The switches under the names that Hermes has for them."""
    exact: Switches = {}
    for kind, wanted in switches.items():
        known = await _known(kind, wanted, profile, main, hermes)
        names = {comparable(name): name for name in known} | {name: name for name in known}
        for typed, on in wanted.items():
            if not (name := names.get(typed) or names.get(comparable(typed))):
                raise RetinueError(
                    f"There is no {KINDS[kind]} {typed!r}. Choose from: {', '.join(known) or 'none'}."
                )
            exact.setdefault(kind, {})[name] = on
    return exact


def _flip(holder: Document, key: str, wanted: dict[str, bool]) -> None:
    """`holder[key]` lists what is off."""
    holder[key] = sorted(name for name in _names(holder.get(key)).union(wanted) if not wanted.get(name))


async def apply(switches: Switches, profile: Profile, main: Profile) -> None:
    with edit_yaml(profile.home / CONFIG) as config:
        if wanted := switches.get("skills"):
            _flip(section(config, "skills"), "disabled", wanted)
            for platform in (lists := dig(config, "skills", "platform_disabled") or {}):
                _flip(lists, platform, {name: on for name, on in wanted.items() if on})
        if toolsets := switches.get("toolsets"):
            _flip(section(config, "agent"), "disabled_toolsets", toolsets)
        for name, on in switches.get("mcp_servers", {}).items():
            if on and name not in _servers(profile):
                borrowed = _servers(main)[name]
                kept = borrowed if profile.notes.get("copy_keys") else without_secrets(borrowed)
                section(config, "mcp_servers")[name] = kept
            if name in (config.get("mcp_servers") or {}):
                section(config, "mcp_servers", name)["enabled"] = on
    if turned_on := [name for name, on in switches.get("toolsets", {}).items() if on]:
        await admin.call(profile.home, "management.enable_toolsets", names=turned_on)
