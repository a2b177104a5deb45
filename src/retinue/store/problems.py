"""Why the database cannot be used, in words that name the remedy."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_LEAST_FREE_BYTES = 1 << 20


def full_disk(path: Path) -> str:
    return f"The disk that holds {path.parent} is full. Free some space, and the bots go on by themselves."


def is_disk_full(path: Path) -> bool:
    with suppress(OSError):
        usage = shutil.disk_usage(path.parent)
        return usage.total > 0 and usage.free < _LEAST_FREE_BYTES  # Some file systems report no size.
    return False


def _damaged(path: Path) -> str:
    return (
        f"{path} is damaged. Stop Retinue and restore the file from a backup, or move it away to "
        "start without its rooms, traces and password. The bots and their chats are not in it."
    )


def read_only(path: Path) -> str:
    return f"Cannot write to {path.parent}. Check its owner and permissions, and that its disk is writable."


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def cause_of(path: Path, error: sqlite3.Error) -> str | None:
    """Why the file cannot be used, or None if the statement is at fault."""
    code = _code(error)
    if is_lock(error):
        return f"Another program has locked {path}. The bots carry on when that program unlocks it."
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(path)
    if code not in (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_READONLY,
    ):
        return None
    return full_disk(path) if code == sqlite3.SQLITE_FULL or is_disk_full(path) else read_only(path)


def diagnose(path: Path) -> str | None:
    """What keeps a server from using the database at `path`, if anything. It changes nothing."""
    folder = next(parent for parent in path.parents if parent.exists())
    if not all(os.access(place, os.W_OK) for place in (folder, path) if place.exists()):
        return read_only(path)
    if is_disk_full(folder / path.name):
        return full_disk(path)
    if not path.exists():
        return None
    try:
        with closing(sqlite3.connect(path)) as connection:
            return (
                None if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",) else _damaged(path)
            )
    except sqlite3.Error as error:
        return cause_of(path, error) or _damaged(path)


def is_lock(error: BaseException | None) -> bool:
    """Whether SQLite failed because another program has locked the file."""
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
