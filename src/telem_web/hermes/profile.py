"""The profile whose turn is running. One gateway may serve several, so nothing here is cached."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any


def home() -> Path:
    from hermes_constants import get_hermes_home

    return Path(get_hermes_home())


def config(*path: str) -> dict[str, Any]:
    """Return a section of the profile's settings. It is shared with Hermes, so do not change it."""
    from hermes_cli.config import load_config_readonly

    section: dict[str, Any] = load_config_readonly()
    for name in path:
        inner = section.get(name)
        section = inner if isinstance(inner, dict) else {}
    return section


def variable(name: str) -> str:
    """Return an environment variable as this profile set it; `os.environ` may hold another profile's."""
    from agent.secret_scope import get_secret

    value = get_secret(name)
    # Hermes 0.19.0 takes the byte order mark of a `.env` for part of its first name.
    with suppress(UnicodeEncodeError):  # No variable has such a name in a locale that lacks the mark.
        value = value or get_secret(f"\ufeff{name}")
    return str(value or "").strip()


def project() -> Path | None:
    from agent import runtime_cwd

    scoped = getattr(runtime_cwd, "scope_terminal_cwd", None)
    named = scoped() if scoped else os.environ.get("TERMINAL_CWD")
    if named and (folder := Path(named).expanduser()).is_dir():
        return folder.absolute()
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


def interrupted() -> bool:
    """Return whether the user pressed Stop. Only the thread that runs the tool is told."""
    from tools.interrupt import is_interrupted

    return bool(is_interrupted())
