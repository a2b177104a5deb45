"""What a machine stores about its fleet."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import sha256
from typing import Literal
from urllib.parse import urlsplit

from ...store.database import Database
from ...store.tables import Table

# Why a machine keeps away from its fleet: its home is a copy, or the hub has removed it.
Pause = Literal["copy", "removed"]


@lru_cache(maxsize=4096)
def member_id(key: str) -> str:
    """A member goes by its key, so a later machine with the same name inherits nothing from it."""
    return sha256(key.encode()).hexdigest()[:24]


def url_of(host: str, port: int) -> str:
    return f"tls://[{host}]:{port}" if ":" in host else f"tls://{host}:{port}"


def shown(url: str) -> str:
    """A server's address without its password."""
    return urlsplit(url).netloc.rpartition("@")[2]


@dataclass(frozen=True)
class Member:
    name: str
    key: str  # Its public keys.

    @property
    def id(self) -> str:
        return member_id(self.key)


@dataclass(frozen=True)
class MemberList:
    """Who belongs to the fleet. The hub signs it."""

    version: int
    members: list[Member]
    removed: list[str] = field(default_factory=list)  # The ids of all former members.

    def follows(self, earlier: MemberList) -> bool:
        """A hub that was restored from a backup must not bring back a member that it had removed."""
        return self.version > earlier.version and set(earlier.removed) <= set(self.removed)

    def without(self, ids: set[str]) -> MemberList:
        members = [member for member in self.members if member.id not in ids]
        return MemberList(self.version + 1, members, sorted({*self.removed, *ids}))

    def named(self, name: str) -> Member | None:
        return next((member for member in self.members if member.name == name), None)


@dataclass(frozen=True)
class Server:
    """How to reach the fleet's NATS server."""

    urls: list[str] = field(repr=False)  # Those of an existing server may hold its password.
    certificate: str = ""  # The only one that is trusted. Without it, the system's authorities are.
    is_ours: bool = True  # The hub runs it, and gives each member a login.


@dataclass(frozen=True)
class Invitation:
    """Its secret is not kept, so nothing on the hub's disk lets a machine join."""

    id: str
    name: str
    digest: str
    password: str = field(repr=False)  # For the NATS server, where it allows only asking to join.
    expires: float
    used_by: str = ""  # The key of the machine that has joined, which may still ask again.


@dataclass(frozen=True)
class Hosting:
    """What only the hub has."""

    listen: str = ""  # The IP address of its own NATS server. It is empty for an existing one.
    port: int = 0
    tls_key: str = field(default="", repr=False)
    replicas: int = 1
    invitations: list[Invitation] = field(default_factory=list)


@dataclass(frozen=True)
class Membership:
    name: str
    secret: str = field(repr=False)
    hub: str  # Its public keys.
    server: Server
    members: MemberList
    home: str  # A digest of the home's path, by which a copy knows that it is one.
    signed_members: str = ""  # The list as the hub has sent it.
    hosting: Hosting | None = None
    shared: list[str] | None = None  # The bots that other members see. None is all.
    managers: list[str] = field(default_factory=list)  # The ids of those that may manage this machine.
    run: int = 0  # It grows with each start, and orders this machine's messages across them.
    pause: Pause | None = None
    takes_over: bool = False  # The owner has said that this home replaces any other copy.


@dataclass(frozen=True)
class _Row:
    id: int
    data: Membership


class MembershipStore:
    def __init__(self, db: Database) -> None:
        self._db, self._table = db, Table(db, "fleet", _Row, as_json=["data"])
        stored = db.value("SELECT 1 FROM fleet") and self._table.first("1")
        self.found: Membership | None = stored.data if stored else None

    @property
    def now(self) -> Membership:
        assert self.found
        return self.found

    def save(self, membership: Membership | None) -> None:
        before = self.found
        with self._db.transaction():
            self._db.on_rollback(lambda: setattr(self, "found", before))
            self.found = membership
            if membership:
                self._table.insert(_Row(1, membership), replace=True)
            else:
                self._table.delete("1")

    def take_over(self) -> None:
        """Have this home replace any other copy when it next connects."""
        if self.found and self.found.pause != "removed":
            self.save(replace(self.found, pause=None, takes_over=True))

    def save_invitations(self, invitations: list[Invitation]) -> None:
        self.save(replace(self.now, hosting=replace(self.now.hosting or Hosting(), invitations=invitations)))
