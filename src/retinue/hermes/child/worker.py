"""A stock Hermes backend for one profile, with Retinue's additions."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from .channel import take_streams


def main(before_serving: Callable[[], None] = lambda: None, **methods: Callable[..., Any]) -> None:
    sys.stdin, sys.stdout = take_streams()

    from tui_gateway import entry

    from . import asking, chats, failed_turns, link, logins, prompts, settings, undo

    link.install(chats.METHODS | prompts.METHODS | undo.METHODS | methods)
    settings.install()
    asking.install()
    prompts.install()
    logins.install()
    failed_turns.install()
    before_serving()
    try:
        entry.main()
    finally:
        # Reached on a signal, and at the end of input when the server is killed.
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        os._exit(0)
