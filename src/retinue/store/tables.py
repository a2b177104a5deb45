"""Rows as data classes, and values in memory that roll back with the database."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, ItemsView, Iterator, MutableMapping, ValuesView
from dataclasses import fields
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import TypeAdapter

from .database import Database, to_json

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Row = TypeVar("Row", bound="DataclassInstance")
Key = TypeVar("Key")
Value = TypeVar("Value")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parse(type: type[Value], plain: object) -> Value:
    """Make a value of that type from what JSON or SQLite has given."""
    value: Value = _adapter(type).validate_python(plain)
    return value


def dump(value: object) -> bytes:
    """A data class as JSON, as its annotations describe it."""
    return _adapter(type(value)).dump_json(value)


def assemble(type: type[Row], values: dict[str, object]) -> Row:
    """Make a data class from all its fields. A frozen one's own constructor takes five times as long."""
    row = object.__new__(type)
    vars(row).update(values)
    return row


class Table(Generic[Row]):
    """A table whose columns are the fields of a data class. Those named in `as_json` hold JSON."""

    def __init__(self, db: Database, name: str, row: type[Row], as_json: Collection[str] = ()) -> None:
        self._db, self._name, self._as_json = db, name, as_json
        self._rows: type[list[Row]] = list[row]  # type: ignore[valid-type]
        self._columns = [field.name for field in fields(row)]

    def where(self, condition: str = "1", *values: object) -> list[Row]:
        sql = f"SELECT {', '.join(self._columns)} FROM {self._name} WHERE {condition}"
        rows = [dict(zip(self._columns, row, strict=True)) for row in self._db.rows(sql, *values)]
        for name in self._as_json:
            for row in rows:
                row[name] = json.loads(row[name]) if row[name] != "{}" else {}
        return parse(self._rows, rows)

    def first(self, condition: str, *values: object) -> Row | None:
        return next(iter(self.where(f"{condition} LIMIT 1", *values)), None)

    def encode(self, row: Row) -> dict[str, object]:
        return vars(row) | {name: to_json(getattr(row, name)) for name in self._as_json}

    def insert(self, row: Row, *, replace: bool = False) -> None:
        self._db.insert(self._name, self.encode(row), replace=replace)

    def update(self, row: Row) -> None:
        """Overwrite the row that has the same `id`, if there still is one."""
        columns = self.encode(row)
        id = columns.pop("id")
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self._db.run(f"UPDATE {self._name} SET {assignments} WHERE id = ?", *columns.values(), id)

    def delete(self, condition: str, *values: object) -> int:
        return self._db.run(f"DELETE FROM {self._name} WHERE {condition}", *values)


class Cache(MutableMapping[Key, Value]):
    """A dictionary whose changes are taken back if the transaction that made them fails."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._values: dict[Key, Value] = {}

    def __getitem__(self, key: Key) -> Value:
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    # The inherited ones would look each key up again.
    def values(self) -> ValuesView[Value]:
        return self._values.values()

    def items(self) -> ItemsView[Key, Value]:
        return self._values.items()

    def __setitem__(self, key: Key, value: Value) -> None:
        self._remember(key)
        self._values[key] = value

    def __delitem__(self, key: Key) -> None:
        self._remember(key)
        del self._values[key]

    def _remember(self, key: Key) -> None:
        if key in self._values:
            self._db.on_rollback(partial(self._values.__setitem__, key, self._values[key]))
        else:
            self._db.on_rollback(lambda: self._values.pop(key, None))
