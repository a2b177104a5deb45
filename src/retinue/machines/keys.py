"""The keys that other machines hold for this one. Only their digests are kept."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, Field

from ..access.service import PASSWORD_CHANGED
from ..bots.names import free_name
from ..errors import Conflict, Forbidden, NotFound
from ..store.database import Database
from ..store.events import Events, EventType
from .protocol import APPROVE_HEADER, MANAGE_HEADER, Name

# Where a request that a fleet member makes inside this process has its `PeerIdentity`.
FLEET_MEMBER = "retinue.fleet_member"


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


_SECONDS_BETWEEN_SAVED_USES = 24 * 3600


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
    bots: frozenset[str] | None = None  # The only ones that it may see. None is all.
    member: str = ""  # Its id, if it is a member of the fleet, where a name can pass to another machine.

    def sees(self, bot: str) -> bool:
        return self.bots is None or bot in self.bots

    @property
    def manages(self) -> bool:
        return Scope.MANAGE in self.scopes

    def require(self, scope: Scope) -> None:
        if scope not in self.scopes:
            raise Forbidden(_NEEDS[scope])


class Pairing(BaseModel):
    name: Name
    scopes: list[Scope]
    replace: bool = False  # The owner chose the name, and means the machine that has it.
    holder: str | None = Field(None, max_length=100)  # The same in each pairing of that machine.


@dataclass(frozen=True)
class GrantedKey:
    name: str
    scope: Scope
    created: float
    used: float | None  # When a request last came with it. After a restart it may be up to a day too early.


@dataclass(frozen=True)
class GrantedKeys:
    keys: list[GrantedKey]


KEYS_CHANGED = EventType[GrantedKeys]("keys")


class Keys:
    """A machine holds at most one key for each scope."""

    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self._uses: dict[str, float] = {}  # By the key's digest.
        events.on(PASSWORD_CHANGED, lambda _: db.run("DELETE FROM machine_keys WHERE scope = 'approve'"))

    def all(self) -> list[GrantedKey]:
        sql = "SELECT name, scope, created, digest, used FROM machine_keys WHERE scope != 'approve'"
        return [
            GrantedKey(name, Scope(scope), created, self._uses.get(digest, used))
            for name, scope, created, digest, used in self._db.rows(f"{sql} ORDER BY name, created")
        ]

    def _announce(self) -> None:
        self._events.emit(KEYS_CHANGED, GrantedKeys(self.all()))

    def _note_use(self, digest: str, saved: float | None) -> None:
        """Machines call every few seconds, and an idle server must not keep writing."""
        now = self._uses[digest] = time.time()

        def save() -> None:
            if self._db.run("UPDATE machine_keys SET used = ? WHERE digest = ?", now, digest):
                self._announce()

        if now - (saved or 0) > _SECONDS_BETWEEN_SAVED_USES and not self._db.problem:
            self._db.eventually(save)

    def identify(self, headers: Mapping[str, str]) -> PeerIdentity | None:
        """The machine whose keys a request has. Keys of another name than the first count for nothing."""
        sql = "SELECT name, scope, digest, used FROM machine_keys WHERE digest = ?"
        found = [row for key in _offered(headers) for row in self._db.rows(sql, _digest(key))]
        found = [row for row in found if row["name"] == found[0]["name"]]
        for row in found:
            self._note_use(row["digest"], row["used"])
        scopes = frozenset(Scope(row["scope"]) for row in found)
        return PeerIdentity(found[0]["name"], scopes) if scopes - {Scope.APPROVE} else None

    def pair(self, form: Pairing, peer: PeerIdentity | None) -> dict[Scope, str]:
        """Give a machine new keys in place of its old ones. Two with one host name keep apart."""
        earlier = self._db.value("SELECT name FROM machine_keys WHERE holder = ?", form.holder)
        known_as = form.name if form.replace else peer.name if peer else earlier
        name = known_as or free_name(form.name[:56], {key.name for key in self.all()})
        with self._db.transaction():
            if Scope.MESSAGE in form.scopes:  # Without it, the machine only unlocks approvals.
                self._db.run("DELETE FROM machine_keys WHERE name = ? OR holder = ?", name, form.holder)
            return {
                scope: self.grant(name, scope, replace=True, holder=form.holder)
                for scope in dict.fromkeys(form.scopes)
            }

    def unpair(self, peer: PeerIdentity, holder: str) -> None:
        """Revoke what a machine got by pairing. A key that the owner granted by hand may have other users."""
        with self._db.transaction():
            if self._db.run("DELETE FROM machine_keys WHERE name = ? AND holder = ?", peer.name, holder):
                self._db.run("DELETE FROM machine_keys WHERE name = ? AND scope = 'approve'", peer.name)
                self._announce()

    def grant(self, name: str, scope: Scope, *, replace: bool = False, holder: str | None = None) -> str:
        if not replace and self._db.value(
            "SELECT 1 FROM machine_keys WHERE name = ? AND scope = ?", name, scope
        ):
            raise Conflict(
                f"{name} already has a {scope} key. Revoke that one first, or choose another name."
            )
        key = f"retinue-{scope}-{secrets.token_hex(24)}"
        with self._db.transaction():
            row = {"name": name, "scope": scope, "digest": _digest(key), "created": time.time()}
            self._db.insert("machine_keys", row | {"holder": holder}, replace=True)
            self._announce()
        return key

    def revoke(self, name: str, scope: Scope) -> None:
        with self._db.transaction():
            sql = "DELETE FROM machine_keys WHERE name = ? AND scope = ?"
            if not self._db.run(sql, name, scope):
                raise NotFound(f"{name[:80]} has no {scope} key. `retinue keys` lists them.")
            if scope is Scope.MANAGE:
                self._db.run(sql, name, Scope.APPROVE)
            self._announce()
