"""Running inside Hermes, as `hermes retinue`."""

from __future__ import annotations

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path

from ..errors import RetinueError
from .documents import dig
from .profiles import MAIN, Profile


def as_plugin() -> bool:
    return "hermes_cli.plugins" in sys.modules


async def until_disabled(root: Path) -> None:
    """Returns when the profile that started us has disabled or removed the plugin."""
    home = Path(os.environ.get("HERMES_HOME") or root)
    profile = Profile(root, home.name if home.parent.name == "profiles" else MAIN)
    strikes = 0
    # An update takes the folder away for a moment.
    while strikes < 2:
        await asyncio.sleep(2)
        profile = profile.fresh()
        with suppress(RetinueError):
            enabled = "retinue" in (dig(profile.config, "plugins", "enabled") or ())
            strikes = 0 if enabled and Path(__file__).exists() else strikes + 1
