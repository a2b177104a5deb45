"""A bot's skills, toolsets and MCP servers. A switch holds on every platform."""

from __future__ import annotations

from typing import Any

from ..errors import RetinueError
from ..hermes import admin
from ..hermes.documents import Document, dig, edit_yaml, section
from ..hermes.profiles import CONFIG, Profile
from .keys import without_secrets

Abilities = dict[str, list[dict[str, Any]]]
Switches = dict[str, dict[str, bool]]
KINDS = {"skills": "skill", "toolsets": "toolset", "mcp_servers": "MCP server"}


def _servers(profile: Profile) -> Document:
    return dict(profile.config.get("mcp_servers") or {})


def _names(value: Any) -> set[str]:
    return {value} if isinstance(value, str) else set(value or ())


async def abilities(profile: Profile | None, main: Profile) -> Abilities:
    """What the bot, or with None a fresh one, has. It may also borrow the main profile's servers."""
    if profile:
        found = await admin.call(profile.home, "management.abilities")
    else:
        found = await admin.call_in_empty_home(main.root, "management.abilities", seed=True)
    off = _names(profile and dig(profile.config, "skills", "disabled"))
    own = _servers(profile) if profile else {}
    return {
        "skills": [skill | {"enabled": skill["name"] not in off} for skill in found["skills"]],
        "toolsets": found["toolsets"],
        "mcp_servers": [
            {
                "name": name,
                "description": "",
                "enabled": name in own and dig(own, name, "enabled") is not False,
            }
            for name in _servers(main) | own
        ],
    }


def check(switches: Switches, available: Abilities) -> None:
    for kind, wanted in switches.items():
        known = [ability["name"] for ability in available[kind]]
        for name in wanted.keys() - known:
            raise RetinueError(
                f"There is no {KINDS[kind]} {name!r}. Choose from: {', '.join(known) or 'none'}."
            )


def _flip(holder: Document, key: str, wanted: dict[str, bool]) -> None:
    """`holder[key]` lists what is off."""
    holder[key] = sorted(name for name in _names(holder.get(key)).union(wanted) if not wanted.get(name))


async def apply(switches: Switches, profile: Profile, main: Profile) -> None:
    with edit_yaml(profile.home / CONFIG) as config:
        if skills := switches.get("skills"):
            _flip(section(config, "skills"), "disabled", skills)
            for platform in (lists := dig(config, "skills", "platform_disabled") or {}):
                _flip(lists, platform, {name: on for name, on in skills.items() if on})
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
