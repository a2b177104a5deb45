"""Hermes' messaging gateway, as its files show it: who serves a profile's accounts, and how that goes."""

from __future__ import annotations

import importlib.util
import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import psutil

from ..paths import is_locked
from .accounts import NOT_MESSENGERS, platforms_of
from .documents import Document, dig, read_text
from .profiles import MAIN, Profile, digest


def startup_stamp(profile: Profile) -> str:
    """Differs when a gateway must start again to see the profile as it is. It rereads the rest by itself."""
    keys = ("plugins", "platforms", "timezone", "terminal", "mcp_servers", "kanban", "stt", "quick_commands")
    return digest([profile.env, [profile.config.get(key) for key in (*keys, *platforms_of(profile))]])


def environment(host: Profile) -> dict[str, str]:
    """Kanban's dispatcher would start agents past the budgets, so it runs only where the profile asks."""
    is_wanted = dig(host.config, "kanban", "dispatch_in_gateway")
    kanban = {} if is_wanted else {"HERMES_KANBAN_DISPATCH_IN_GATEWAY": "0"}
    return kanban | {"RETINUE_NOT_MESSENGERS": " ".join(NOT_MESSENGERS)}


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

    def connection(self, bot: str, platform: str) -> tuple[str, str]:
        """The state of a bot's connection, empty if there is none, and Hermes' error."""
        # 0.19.0 keeps one entry for all the profiles of a gateway, and inherits it from the last gateway.
        own_key = bot != self.host and _has_host_gateway()
        entry = dig(self.report, "platforms", f"{bot}:{platform}" if own_key else platform) or {}
        written = datetime.fromisoformat(entry["updated_at"]).timestamp() if "updated_at" in entry else 0
        if not self.is_up or written < self.started - 1:  # A process's start is known to the second.
            return "", ""
        return str(entry.get("state") or ""), str(entry.get("error_message") or "")
