"""Ending what a killed process left running. Its shell commands have their own process groups."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from ..hermes.profiles import digest
from ..store.database import Database

# Set in each worker's environment, and so inherited by whatever the worker starts.
MARK = "RETINUE_WORKER"


def new_token() -> str:
    return secrets.token_hex(8)


def mark_for(root: Path, token: str) -> str:
    """The mark for a stored token. A copy of the home gives another, so it cannot find these processes."""
    return digest([root.resolve(), token])


def sweep(marks: Collection[str]) -> None:
    """Kill every process that has one of the marks."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(MARK) in marks:
                process.kill()


class Marks:
    """The marks of processes that may leave others behind, kept on disk until each has been seen to end."""

    def __init__(self, db: Database, root: Path) -> None:
        self._db, self._root = db, root

    def sweep_earlier(self) -> None:
        """End what an earlier server's processes left running."""
        if tokens := self._db.column("SELECT mark FROM workers"):
            sweep({mark_for(self._root, token) for token in tokens})
            self._db.run("DELETE FROM workers")

    @asynccontextmanager
    async def recorded(self) -> AsyncIterator[str]:
        """Give a new mark, for a process that lives inside the block."""
        token = new_token()
        self._db.eventually(lambda: self._db.insert("workers", {"mark": token}))
        yield mark_for(self._root, token)
        self._db.eventually(lambda: self._db.run("DELETE FROM workers WHERE mark = ?", token))


async def sweep_in_thread(mark: str) -> None:
    await asyncio.to_thread(sweep, [mark])
