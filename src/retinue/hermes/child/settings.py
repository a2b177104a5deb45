"""Hermes' own settings, with the values that they have in Retinue's workers whatever the profile says."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from . import patches
from .channel import Params

# The section `agent`.
_AGENT = {
    "bot_mode_protocol": False,  # Hermes' own message_agent would bypass the turn queue.
    "auto_recovery_cycles": 0,  # Minutes of unseen retries. The turn queue retries, and says so.
}


def install() -> None:
    os.environ["HERMES_TUI_TOOL_PROGRESS"] = "all"

    # Hermes never saves what this loader returns.
    @patches.SETTINGS.apply
    def load(stock: Callable[..., Params], *arguments: Any, **options: Any) -> Params:
        config = stock(*arguments, **options)
        own = config.get("agent")
        return config | {"agent": (own if isinstance(own, dict) else {}) | _AGENT}
