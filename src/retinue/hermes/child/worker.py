"""A stock Hermes backend for one profile, with Retinue's additions."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil


def main(before_serving: Callable[[], None] = lambda: None, **methods: Callable[..., Any]) -> None:
    # Nothing that Hermes starts may read our requests or write among our answers.
    sys.stdin = os.fdopen(os.dup(0), encoding="utf-8")
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    from tui_gateway import entry

    before_serving()

    from . import asking, chats, link, prompts

    link.install(entry, chats.METHODS | prompts.METHODS | methods)
    asking.install()
    prompts.install()
    try:
        entry.main()
    finally:
        # Reached on a signal, and at the end of input when the server is killed.
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        os._exit(0)
