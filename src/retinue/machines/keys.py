"""The keys that other machines hold for this one. Only their digests are kept."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import Conflict, Forbidden, NotFound
from ..store.database import Row
from ..turns.core import Core

_NEEDS = {
    "message": "This key is not for messages. `retinue key grant NAME` there gives one that is.",
    "manage": "This key is for messages only. `retinue key grant NAME --manage` there gives one for more.",
}


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


@dataclass(frozen=True)
class Guest:
    """Another machine, by the name that the owner here gave its keys."""

    name: str
    scopes: frozenset[str]

    def require(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Forbidden(_NEEDS[scope])


class Keys:
    """A machine holds at most one key for each scope. Event: `keys`, with all of them."""

    def __init__(self, core: Core) -> None:
        self._core, self._db = core, core.db

    def all(self) -> list[Row]:
        return self._db.rows(
            "SELECT name, scope, created FROM machine_keys WHERE scope != 'approve' ORDER BY 1, 3"
        )

    def identify(self, offered: Iterable[str]) -> Guest | None:
        """Keys of another name than the first valid one count for nothing."""
        sql = "SELECT name, scope FROM machine_keys WHERE digest = ?"
        found = [row for key in offered if key and (row := self._db.row(sql, _digest(key)))]
        scopes = frozenset(row["scope"] for row in found if row["name"] == found[0]["name"])
        return Guest(found[0]["name"], scopes) if scopes - {"approve"} else None

    def grant(self, name: str, scope: str, *, replace: bool = False) -> str:
        if not replace and self._db.row(
            "SELECT 1 FROM machine_keys WHERE name = ? AND scope = ?", name, scope
        ):
            raise Conflict(
                f"{name} already has a {scope} key. Revoke that one first, or choose another name."
            )
        key = f"retinue-{scope}-{secrets.token_hex(24)}"
        with self._db.transaction():
            row = {"name": name, "scope": scope, "digest": _digest(key), "created": time.time()}
            self._db.insert("machine_keys", row, replace=True)
            self._core.events.emit("keys", {"keys": self.all()})
        return key

    def revoke(self, name: str, scope: str) -> None:
        with self._db.transaction():
            sql = "DELETE FROM machine_keys WHERE name = ? AND scope = ?"
            if not self._db.run(sql, name, scope):
                raise NotFound(f"{name[:80]} has no {scope} key. `retinue keys` lists them.")
            if scope == "manage":
                self._db.run(sql, name, "approve")
            self._core.events.emit("keys", {"keys": self.all()})
