"""Hermes' messaging gateway, as its files show it: a profile's Telegram account, and who serves it."""

from __future__ import annotations

import importlib.util
import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import psutil

from ..paths import is_locked
from .documents import Document, dig, edit_yaml, read_text, section, write_env
from .profiles import CONFIG, ENV, MAIN, Profile, digest

TOKEN, _USERS, _HOME_CHAT = "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALLOWED_USERS", "TELEGRAM_HOME_CHANNEL"
_OPEN_TO_ALL = "TELEGRAM_ALLOW_ALL_USERS"
# Hermes reads Telegram's settings from each of these sections, and a later one wins.
_SECTIONS = (("gateway", "platforms", "telegram"), ("platforms", "telegram"), ("telegram",))


def _setting(profile: Profile, *keys: str) -> object:
    values = (dig(profile.config, *place, *keys) for place in reversed(_SECTIONS))
    return next((value for value in values if value is not None), None)


@dataclass(frozen=True)
class Account:
    """A profile's Telegram bot."""

    token: str
    users: list[str]
    enabled: bool
    open_to_all: bool

    @classmethod
    def of(cls, profile: Profile) -> Account:
        token = profile.env.get(TOKEN) or str(_setting(profile, "token") or "")
        users = profile.env.get(_USERS, "").replace(",", " ").split()
        everyone = profile.env.get(_OPEN_TO_ALL, "").lower() in ("true", "1", "yes")
        enabled = bool(token) and _setting(profile, "enabled") is not False
        return cls(token, users, enabled, everyone or "*" in users)

    @property
    def id(self) -> str:
        """The same for every token that the Telegram bot has had."""
        return self.token.partition(":")[0]


def bot_api(profile: Profile) -> tuple[str, str | None]:
    """The address that comes before a token, and the proxy to reach it by."""
    base = _setting(profile, "extra", "base_url") or "https://api.telegram.org/bot"
    return str(base), profile.env.get("TELEGRAM_PROXY")


def _switch(config: Document, on: bool) -> None:
    section(config, "platforms", "telegram")["enabled"] = on
    for place in _SECTIONS:
        if dig(config, *place, "enabled") is not None:
            section(config, *place)["enabled"] = on


def enable_telegram(profile: Profile, token: str, users: list[str]) -> None:
    values = {TOKEN: token, _USERS: ",".join(users)}
    # Hermes sends its own notices to the home chat, so that must not stay with someone who was shut out.
    home_chat = profile.env.get(_HOME_CHAT)
    if not home_chat or home_chat in set(Account.of(profile).users).difference(users):
        values[_HOME_CHAT] = users[0]
    with edit_yaml(profile.home / CONFIG) as config:
        _switch(config, True)
        write_env(profile.home / ENV, {**values, _OPEN_TO_ALL: None})
    (profile.home / "gateway.parked").unlink(missing_ok=True)


def disable_telegram(profile: Profile, *, forget: bool) -> None:
    with edit_yaml(profile.home / CONFIG) as config:
        _switch(config, False)
        if forget:
            write_env(profile.home / ENV, {TOKEN: None})
            for place in _SECTIONS:
                (dig(config, *place) or {}).pop("token", None)


def startup_stamp(profile: Profile) -> str:
    """Differs when a gateway must start again to see the profile as it is. It rereads the rest by itself."""
    keys = ("plugins", "platforms", "telegram", "timezone", "terminal", "mcp_servers", "kanban")
    return digest([profile.env, [profile.config.get(key) for key in keys]])


def environment(host: Profile) -> dict[str, str]:
    """Kanban's dispatcher would start agents past the budgets, so it runs only where the profile asks."""
    is_wanted = dig(host.config, "kanban", "dispatch_in_gateway")
    return {} if is_wanted else {"HERMES_KANBAN_DISPATCH_IN_GATEWAY": "0"}


@cache
def _has_host_gateway() -> bool:
    spec = importlib.util.find_spec("gateway")
    return bool(spec and spec.origin and Path(spec.origin).with_name("host_attach.py").exists())


def host_of(profile: Profile, main: Profile) -> str:
    """The profile whose gateway Hermes wants to serve this one."""
    if _has_host_gateway():
        shared = not dig(profile.config, "gateway", "standalone")
    else:
        shared = main.config.get("multiplex_profiles") or dig(main.config, "gateway", "multiplex_profiles")
    return MAIN if shared else profile.name


def _read_record(path: Path) -> Document:
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError):  # Missing, or caught while it is written.
        return {}


@dataclass(frozen=True)
class Gateway:
    """A running gateway, whoever started it."""

    host: str
    pid: int
    started: float
    report: Document

    @classmethod
    def of(cls, host: Profile) -> Gateway | None:
        if not (pid := _read_record(host.home / "gateway.pid").get("pid")):
            return None
        try:
            process = psutil.Process(pid)
            # The file outlives a killed gateway, and goes along into a copy of the home. The lock does not.
            if not is_locked(host.home / "gateway.lock"):
                return None
            started = process.create_time()
        except psutil.Error:
            return None
        report = _read_record(host.home / "gateway_state.json")
        return cls(host.name, pid, started, report if report.get("pid") == pid else {})

    @property
    def is_up(self) -> bool:
        """It has tried each of its platforms."""
        return self.report.get("gateway_state") in ("running", "degraded")

    @property
    def is_busy(self) -> bool:
        return bool(self.report.get("active_agents"))

    def telegram(self, bot: str) -> tuple[str, str]:
        """The state of a bot's connection, empty if there is none, and Hermes' error."""
        # 0.19.0 keeps one entry for all the profiles of a gateway, and inherits it from the last gateway.
        own_key = bot != self.host and _has_host_gateway()
        entry = dig(self.report, "platforms", f"{bot}:telegram" if own_key else "telegram") or {}
        written = datetime.fromisoformat(entry["updated_at"]).timestamp() if "updated_at" in entry else 0
        if not self.is_up or written < self.started - 1:  # A process's start is known to the second.
            return "", ""
        return str(entry.get("state") or ""), str(entry.get("error_message") or "")
