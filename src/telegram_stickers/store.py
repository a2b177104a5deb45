"""One profile's SQLite file. The gateway and any number of terminals may have it open at once."""

from __future__ import annotations

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import StickerError

# Append only: a file's user_version counts the migrations that it has had.
MIGRATIONS = [
    """
    CREATE TABLE packs (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        title TEXT NOT NULL DEFAULT '',
        bot_id TEXT NOT NULL DEFAULT '',
        synced_at REAL NOT NULL DEFAULT 0,
        retry_at REAL NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT ''
    );
    CREATE TABLE stickers (
        key INTEGER PRIMARY KEY,
        pack TEXT NOT NULL COLLATE NOCASE,
        number INTEGER NOT NULL,
        uid TEXT NOT NULL,
        emoji TEXT NOT NULL,
        file_id TEXT NOT NULL,
        preview TEXT NOT NULL,
        present INTEGER NOT NULL DEFAULT 1,
        UNIQUE (pack, number),
        UNIQUE (pack, uid)
    );
    CREATE TABLE learned (pack TEXT PRIMARY KEY COLLATE NOCASE, at REAL NOT NULL);
    CREATE TABLE bans (uid TEXT PRIMARY KEY);
    CREATE TABLE descriptions (
        uid TEXT PRIMARY KEY,
        text TEXT NOT NULL DEFAULT '',
        source TEXT NOT NULL DEFAULT '',
        prompt INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        tried_at REAL NOT NULL DEFAULT 0
    );
    CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        muted INTEGER NOT NULL DEFAULT 0,
        on_request INTEGER NOT NULL DEFAULT 0,
        gap INTEGER,
        sent_at REAL NOT NULL DEFAULT 0,
        messages_since INTEGER NOT NULL DEFAULT 0,
        wait_until REAL NOT NULL DEFAULT 0,
        recent TEXT NOT NULL DEFAULT '[]'
    );
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)
    """,
    """
    ALTER TABLE chats ADD COLUMN reacted_at REAL NOT NULL DEFAULT 0;
    CREATE TABLE sent_messages (
        bot_id TEXT NOT NULL,
        chat_id TEXT NOT NULL,
        message_id INTEGER NOT NULL,
        thread_id INTEGER,
        sticker_uid TEXT,
        UNIQUE (chat_id, message_id, bot_id)
    );
    CREATE TABLE reactions (
        bot_id TEXT NOT NULL,
        chat_id TEXT NOT NULL,
        message_id INTEGER NOT NULL,
        thread_id INTEGER,
        sticker_uid TEXT,
        user_id TEXT NOT NULL,
        emoji TEXT NOT NULL,
        vote INTEGER NOT NULL,
        reported INTEGER NOT NULL DEFAULT 0,
        UNIQUE (chat_id, message_id, bot_id, user_id)
    )
    """,
    """
    ALTER TABLE reactions ADD COLUMN excerpt TEXT NOT NULL DEFAULT '';
    CREATE TABLE received_stickers (
        chat_id TEXT NOT NULL,
        message_id INTEGER NOT NULL,
        uid TEXT,
        pack TEXT,
        replied_uid TEXT,
        replied_pack TEXT,
        adds_pack INTEGER NOT NULL,
        at REAL NOT NULL,
        UNIQUE (chat_id, message_id)
    )
    """,
]

_LOCK_TIMEOUT = 10


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / "stickers.db"
        self._lock = threading.RLock()
        self._db = sqlite3.connect(
            self.path, timeout=_LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        self._db.row_factory = sqlite3.Row
        try:
            self._use_wal()
            self._migrate()
        except sqlite3.DatabaseError as error:
            raise StickerError(
                f"{self.path.name} cannot be opened ({error}). If it is damaged, move it out of "
                "plugin-data/telegram-stickers to start afresh."
            ) from error

    def _use_wal(self) -> None:
        # SQLite does not wait for a lock while it changes the journal mode of a new file.
        deadline = time.monotonic() + _LOCK_TIMEOUT
        while True:
            try:
                self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                self._db.execute("PRAGMA secure_delete = ON")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _migrate(self) -> None:
        with self.transaction():
            version = self.run("PRAGMA user_version")[0][0]
            if version > len(MIGRATIONS):
                raise StickerError(f"A newer release wrote {self.path.name}. Update the plugin to open it.")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                for statement in script.split(";"):
                    self.run(statement)
                self.run(f"PRAGMA user_version = {number}")

    def run(self, sql: str, *parameters: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Open a transaction, which may be nested.

        It takes the write lock at once, so what is read inside stays true.
        """
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def get(self, name: str, default: Any = None) -> Any:
        rows = self.run("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set(self, name: str, value: Any) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    @contextmanager
    def changing_catalog(self) -> Iterator[None]:
        """A transaction after which every process reloads its stickers."""
        with self.transaction():
            yield
            self.set("revision", self.get("revision", 0) + 1)
