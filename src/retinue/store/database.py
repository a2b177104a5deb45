"""The database. One thread uses it: the server's event loop."""

from __future__ import annotations

import asyncio
import json
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ..errors import Conflict, StorageUnavailable
from ..waiting import Backoff, Tasks
from .problems import cause_of, full_disk, is_disk_full, is_lock, read_only
from .search import searched

log = logging.getLogger(__name__)
T = TypeVar("T")
MIGRATIONS = Path(__file__).with_name("migrations")
# For `column IN_LIST`, with `to_json(values)` as the parameter.
IN_LIST = "IN (SELECT value FROM json_each(?))"
_ROWS_TO_A_STATEMENT = 2000


def _plain(value: object) -> object:
    return sorted(value) if isinstance(value, set | frozenset) else vars(value)


_encode = json.JSONEncoder(default=_plain).encode


def to_json(value: object) -> str:
    """JSON in ASCII. Half a surrogate pair, which a model can write and UTF-8 cannot, becomes `?`."""
    if "\\ud" not in (text := _encode(value)):
        return text
    return _encode(json.loads(json.dumps(value, default=_plain, ensure_ascii=False).encode(errors="replace")))


class Database:
    """A connection with nested transactions. A full disk or a lock raises `StorageUnavailable`."""

    def __init__(self, path: Path, *, seconds_for_lock: float = 1) -> None:
        """A write blocks for at most `seconds_for_lock` while another process writes."""
        self._path, self._seconds_for_lock = path, seconds_for_lock
        self.problem = ""  # Why the last write failed, until one succeeds.
        self._problem_listeners: list[Callable[[str], object]] = []
        self.in_transaction = False
        self._after_commit: list[Callable[[], object]] = []
        self._undo: list[Callable[[], object]] = []
        self._postponed = Tasks()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.chmod(0o700)
            path.touch(0o600)
            self._connection = sqlite3.connect(path, isolation_level=None, timeout=60)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 16000000"
            )
            self._connection.row_factory = sqlite3.Row
            self._connection.create_function("searched", 3, searched, deterministic=True)  # For a migration.
            self._migrate()
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._set_lock_timeout(seconds_for_lock)
        except OSError:
            raise Conflict(full_disk(path) if is_disk_full(path) else read_only(path)) from None
        except sqlite3.Error as error:
            if cause := cause_of(path, error):
                raise Conflict(cause) from None
            raise

    def _migrate(self) -> None:
        self._connection.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
        applied = {name for (name,) in self._connection.execute("SELECT name FROM migrations")}
        known = {file.stem: file for file in MIGRATIONS.glob("*.sql")}
        if applied - known.keys():
            raise Conflict(f"{self._path} was written by a newer Retinue. Update Retinue to open it.")
        for name in sorted(known.keys() - applied):
            script = known[name].read_text(encoding="utf-8")
            self._connection.executescript(
                f"BEGIN IMMEDIATE; INSERT INTO migrations VALUES ('{name}'); {script}; COMMIT"
            )

    def close(self) -> None:
        self._connection.close()

    def _execute(self, sql: str, values: Sequence[object] = ()) -> tuple[sqlite3.Cursor, list[sqlite3.Row]]:
        try:
            cursor = self._connection.execute(sql, values)
            return cursor, cursor.fetchall()
        except sqlite3.Error as error:
            if cause := cause_of(self._path, error):
                raise StorageUnavailable(cause) from error
            raise

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self._execute(sql, values)[1]

    def column(self, sql: str, *values: object) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(sql, *values)), None)

    def run(self, sql: str, *values: object) -> int:
        """Run a statement that writes, and return the number of rows that it changed."""
        with self.transaction():
            return self._execute(sql, values)[0].rowcount

    def insert(self, table: str, *rows: Mapping[str, object], replace: bool = False) -> int:
        """Insert rows that have the same columns, and return the rowid of the last."""
        verb, rowid = "REPLACE" if replace else "INSERT", 0
        with self.transaction():
            # Many to a statement, since the search index writes out its buffer after each statement.
            for start in range(0, len(rows), _ROWS_TO_A_STATEMENT):
                some = rows[start : start + _ROWS_TO_A_STATEMENT]
                marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(some))
                sql = f"{verb} INTO {table} ({', '.join(rows[0])}) VALUES {marks}"
                rowid = (
                    self._execute(sql, [value for row in some for value in row.values()])[0].lastrowid or 0
                )
        return rowid

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit everything inside together. An inner block joins the outer one. Never await inside."""
        if self.in_transaction:
            yield
            return
        callbacks = self._after_commit = list[Callable[[], object]]()
        undo = self._undo = list[Callable[[], object]]()
        changes = self._connection.total_changes
        self.in_transaction = True
        try:
            self._execute("BEGIN IMMEDIATE")
            yield
            self._execute("COMMIT")
        except BaseException as error:
            self.in_transaction = False
            self._connection.rollback()
            for action in reversed(undo):
                action()
            if isinstance(error, StorageUnavailable):
                self._set_problem(str(error))
            raise
        self.in_transaction = False
        if self.problem and changes != self._connection.total_changes and not is_disk_full(self._path):
            self._set_problem("")
        for callback in dict.fromkeys(callbacks):
            callback()

    def after_commit(self, callback: Callable[[], object]) -> None:
        """Call it once the present transaction has committed, or now if there is none."""
        if self.in_transaction:
            self._after_commit.append(callback)
        else:
            callback()

    def on_rollback(self, undo: Callable[[], object]) -> None:
        """Call it if the present transaction fails, to take back what was changed in memory."""
        if self.in_transaction:
            self._undo.append(undo)

    def on_problem(self, listener: Callable[[str], object]) -> None:
        """Call it whenever `problem` changes."""
        self._problem_listeners.append(listener)

    def _set_problem(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            log.warning("%s", problem or "The database can be written again.")
            # While a lock is known to be held, blocking on it would only stall the server.
            self._set_lock_timeout(0 if problem else self._seconds_for_lock)
            for listener in self._problem_listeners:
                listener(problem)

    def _set_lock_timeout(self, seconds: float) -> None:
        self._connection.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def check_writable(self) -> None:
        """Raise `StorageUnavailable` if the disk is nearly full, or if an earlier problem persists."""
        if is_disk_full(self._path):
            self._set_problem(full_disk(self._path))
            raise StorageUnavailable(self.problem)
        if self.problem:
            self.run("REPLACE INTO migrations SELECT min(name) FROM migrations")

    async def wait_until_unlocked(self, seconds: float) -> None:
        """Wait for another program to give up the write lock, for at most so many seconds."""
        deadline, backoff = time.monotonic() + seconds, Backoff(0.02, 0.25)
        while time.monotonic() < deadline:
            try:
                with self.transaction():
                    return
            except StorageUnavailable as error:
                if not is_lock(error.__cause__):
                    return
            await asyncio.sleep(backoff.next())

    async def retry(self, action: Callable[[], T]) -> T:
        """Run `action` in a transaction, and again until the database can be written."""
        backoff = Backoff(0.1, 1)
        while True:
            with suppress(StorageUnavailable), self.transaction():
                return action()
            await asyncio.sleep(backoff.next())

    def eventually(self, action: Callable[[], object]) -> None:
        """Like `retry`, for a caller that cannot wait. The first try is made at once."""
        try:
            with self.transaction():
                action()
        except StorageUnavailable:
            if self.in_transaction:
                raise
            self._postponed.start(self.retry(action))

    @property
    def is_behind(self) -> bool:
        """Whether something that was given to `eventually` has yet to be written."""
        return bool(self._postponed)

    async def flush(self) -> None:
        """Wait until all that was given to `eventually` has been written."""
        await self._postponed.join()

    def truncate_log(self) -> None:
        """Empty the write-ahead log, which holds copies of what has been deleted."""
        with suppress(StorageUnavailable):
            self._execute("PRAGMA wal_checkpoint(TRUNCATE)")
