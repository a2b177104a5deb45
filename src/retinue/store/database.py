"""The database. One thread uses it: the server's event loop."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import Conflict

MIGRATIONS = Path(__file__).with_name("migrations")
Row = dict[str, Any]
_ROWS_TO_A_STATEMENT = 2000
_JSON_COLUMNS = frozenset({"data", "given", "last", "value"})


def _decode(cursor: sqlite3.Cursor, values: tuple[Any, ...]) -> Row:
    row = {column[0]: value for column, value in zip(cursor.description, values, strict=True)}
    for name in _JSON_COLUMNS.intersection(row):
        row[name] = json.loads(row[name])
    return row


def _encode(row: Row) -> list[Any]:
    return [json.dumps(value) if name in _JSON_COLUMNS else value for name, value in row.items()]


class Database:
    """Rows are dicts, and the columns `data`, `given`, `last` and `value` hold JSON."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        path.touch(0o600)
        self._connection = sqlite3.connect(path, isolation_level=None)
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
        )
        self._connection.row_factory = _decode
        self._after_commit: list[Callable[[], object]] = []
        self._migrate(path)

    def _migrate(self, path: Path) -> None:
        self.run("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
        applied = {row["name"] for row in self.rows("SELECT name FROM migrations")}
        known = {file.stem: file for file in MIGRATIONS.glob("*.sql")}
        if applied - known.keys():
            raise Conflict(f"{path} was written by a newer Retinue. Update Retinue to open it.")
        for name in sorted(known.keys() - applied):
            script = known[name].read_text(encoding="utf-8")
            self._connection.executescript(
                f"BEGIN; {script}; INSERT INTO migrations VALUES ('{name}'); COMMIT"
            )

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit everything inside together. An inner block joins the outer one. Never await inside."""
        if self._connection.in_transaction:
            yield
            return
        callbacks = self._after_commit = list[Callable[[], object]]()
        with self._connection:
            self.run("BEGIN IMMEDIATE")
            yield
        for callback in dict.fromkeys(callbacks):
            callback()

    def after_commit(self, callback: Callable[[], object]) -> None:
        if self._connection.in_transaction:
            self._after_commit.append(callback)
        else:
            callback()

    def run(self, sql: str, *values: Any) -> int:
        """Returns the number of rows changed."""
        return self._connection.execute(sql, values).rowcount

    def rows(self, sql: str, *values: Any) -> list[Row]:
        return self._connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: Any) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def scalar(self, sql: str, *values: Any) -> Any:
        row = self.row(sql, *values)
        return row and next(iter(row.values()))

    def insert(self, table: str, row: Row, *, replace: bool = False) -> int:
        """Returns the new rowid."""
        verb, marks = "REPLACE" if replace else "INSERT", ", ".join("?" * len(row))
        sql = f"{verb} INTO {table} ({', '.join(row)}) VALUES ({marks})"
        return self._connection.execute(sql, _encode(row)).lastrowid or 0

    def insert_all(self, table: str, rows: list[Row]) -> None:
        """Many to a statement, since the search index writes out its buffer after each statement."""
        for start in range(0, len(rows), _ROWS_TO_A_STATEMENT):
            some = rows[start : start + _ROWS_TO_A_STATEMENT]
            marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(some))
            values = [value for row in some for value in _encode(row)]
            self.run(f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES {marks}", *values)

    def update(self, table: str, id: str | int, changes: Row) -> None:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = ?", *_encode(changes), id)
