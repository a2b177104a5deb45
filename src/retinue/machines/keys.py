"""The keys that other machines hold for this one. Only their digests are kept."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from ..access.service import PASSWORD_CHANGED
from ..errors import Conflict, Forbidden, NotFound
from ..store.database import Database
from ..store.events import Events, EventType
from .protocol import APPROVE_HEADER, MANAGE_HEADER


class Scope(StrEnum):
    MESSAGE = "message"
    MANAGE = "manage"
    APPROVE = "approve"


_NEEDS = {
    Scope.MESSAGE: "This key is not for messages. `retinue key grant NAME` there gives one that is.",
    Scope.MANAGE: (
        "This key is for messages only. `retinue key grant NAME --manage` there gives one for more."
    ),
}


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _offered(headers: Mapping[str, str]) -> Iterable[str]:
    bearer, *others = (headers.get(name, "") for name in ("authorization", MANAGE_HEADER, APPROVE_HEADER))
    return filter(None, [bearer.removeprefix("Bearer "), *others])


@dataclass(frozen=True)
class PeerIdentity:
    """Another machine that is calling, by the name that the owner here gave its keys."""

    name: str
    scopes: frozenset[Scope]

    @property
    def manages(self) -> bool:
        return Scope.MANAGE in self.scopes

    def require(self, scope: Scope) -> None:
        if scope not in self.scopes:
            raise Forbidden(_NEEDS[scope])


@dataclass(frozen=True)
class GrantedKey:
    name: str
    scope: Scope
    created: float


@dataclass(frozen=True)
class GrantedKeys:
    keys: list[GrantedKey]


KEYS_CHANGED = EventType[GrantedKeys]("keys")


class Keys:
    """A machine holds at most one key for each scope."""

    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        events.on(PASSWORD_CHANGED, lambda _: db.run("DELETE FROM machine_keys WHERE scope = 'approve'"))

    def all(self) -> list[GrantedKey]:
        sql = "SELECT name, scope, created FROM machine_keys WHERE scope != 'approve' ORDER BY 1, 3"
        return [GrantedKey(name, Scope(scope), created) for name, scope, created in self._db.rows(sql)]

    def identify(self, headers: Mapping[str, str]) -> PeerIdentity | None:
        """The machine whose keys a request has. Keys of another name than the first count for nothing."""
        sql = "SELECT name, scope FROM machine_keys WHERE digest = ?"
        found = [row for key in _offered(headers) for row in self._db.rows(sql, _digest(key))]
        scopes = frozenset(Scope(scope) for name, scope in found if name == found[0]["name"])
        return PeerIdentity(found[0]["name"], scopes) if scopes - {Scope.APPROVE} else None

    def grant(self, name: str, scope: Scope, *, replace: bool = False) -> str:
        if not replace and self._db.value(
            "SELECT 1 FROM machine_keys WHERE name = ? AND scope = ?", name, scope
        ):
            raise Conflict(
                f"{name} already has a {scope} key. Revoke that one first, or choose another name."
            )
        key = f"retinue-{scope}-{secrets.token_hex(24)}"
        with self._db.transaction():
            row = {"name": name, "scope": scope, "digest": _digest(key), "created": time.time()}
            self._db.insert("machine_keys", row, replace=True)
            self._events.emit(KEYS_CHANGED, GrantedKeys(self.all()))
        return key

    def revoke(self, name: str, scope: Scope) -> None:
        with self._db.transaction():
            sql = "DELETE FROM machine_keys WHERE name = ? AND scope = ?"
            if not self._db.run(sql, name, scope):
                raise NotFound(f"{name[:80]} has no {scope} key. `retinue keys` lists them.")
            if scope is Scope.MANAGE:
                self._db.run(sql, name, Scope.APPROVE)
            self._events.emit(KEYS_CHANGED, GrantedKeys(self.all()))
