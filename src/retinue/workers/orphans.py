"""Ending what a killed worker left running. Its shell commands have their own process groups."""

from __future__ import annotations

import os
import secrets
from collections.abc import Collection
from contextlib import suppress

import psutil

# Set in each worker's environment, and so inherited by whatever the worker starts.
MARK = "RETINUE_WORKER"


def new_mark() -> str:
    return secrets.token_hex(8)


def sweep(marks: Collection[str]) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(MARK) in marks:
                process.kill()
