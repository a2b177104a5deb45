"""Telling a renamed profile from a deleted one, and a new profile from the one that had its name before.

Hermes gives a profile no identity but its name. So once Retinue has something on record for a bot, it
leaves the bot's id in the profile, where the id goes along through a rename, a move or a backup.
"""

from __future__ import annotations

import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from ..errors import RetinueError
from ..hermes.profiles import MAIN, Profile
from ..hermes.sessions import read_sessions
from ..identifiers import BotName
from ..store.tables import Cache, Table
from ..turns.core import Core


@dataclass(frozen=True)
class Identity:
    name: BotName
    id: str
    marked: bool  # The id is in the profile too.


@dataclass(frozen=True)
class Changes:
    deleted: list[BotName]
    renamed: list[tuple[BotName, BotName]]  # In an order in which no new name is still taken.


def _in_order(renames: dict[BotName, BotName]) -> list[tuple[BotName, BotName]]:
    """Bots that have swapped names go through a name that no profile can have."""
    steps = []
    while renames:
        if old := next((old for old, new in renames.items() if new not in renames), None):
            steps.append((old, renames.pop(old)))
        else:
            old, new = renames.popitem()
            steps.append((old, spare := BotName(f"{old}~")))
            renames[spare] = new
    return steps


class Identities:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._table = Table(core.db, "bots", Identity)
        self.known: Cache[str, Identity] = Cache(core.db)
        self.known.update({identity.name: identity for identity in self._table.where()})

    def _save(self, identity: Identity) -> None:
        with self._core.db.transaction():
            if self._core.db.run("DELETE FROM deleted_bots WHERE name = ?", identity.name):
                self._core.release_name(identity.name)
            self._table.insert(identity, replace=True)
            self.known[identity.name] = identity

    def _is_replaced(self, profile: Profile, id: str | None) -> bool:
        """Whether another profile has taken a known bot's name. It may only have lost its id."""
        identity = self.known.get(profile.name)
        if not identity or not identity.marked or id == identity.id or profile.name == MAIN:
            return False
        session = (chat := self._core.chats.find(profile.name)) and chat.session
        with suppress(RetinueError, OSError), read_sessions(profile.home) as sessions:
            return bool(id) or not (session and sessions and sessions.exists(session))
        return False

    def compare(
        self, changed: Mapping[BotName, tuple[Profile, str | None]], missing: Collection[BotName]
    ) -> Changes:
        """What has become of the known bots, given the changed profiles with their ids, and the missing."""
        displaced = [*missing, *(name for name, found in changed.items() if self._is_replaced(*found))]
        by_id = {id: name for name, (_, id) in changed.items() if id and name != MAIN}
        renames = {old: by_id[id] for old in displaced if (id := self.known[old].id) in by_id}
        overwritten = [new for new in renames.values() if new in self.known]
        deleted = [name for name in dict.fromkeys([*displaced, *overwritten]) if name not in renames]
        return Changes(deleted, _in_order(renames))

    def _take(self, name: BotName) -> Identity:
        self._table.delete("name = ?", name)
        return self.known.pop(name)

    def delete(self, name: BotName) -> None:
        self._take(name)
        self._core.db.insert("deleted_bots", {"name": name}, replace=True)

    def rename(self, old: BotName, new: BotName) -> None:
        self._save(replace(self._take(old), name=new))

    def register(self, profile: Profile, id: str | None) -> Identity:
        """The identity of a profile that has this id in it. A copy of another profile gets one of its own."""
        if not (identity := self.known.get(profile.name)):
            self._save(identity := Identity(BotName(profile.name), secrets.token_hex(8), marked=False))
        if id != identity.id and (id or identity.marked):
            self._save(replace(identity, marked=False))
            self.mark(profile)
        return identity

    def mark(self, profile: Profile) -> None:
        if (identity := self.known.get(profile.name)) and not identity.marked and profile.name != MAIN:
            with suppress(OSError):  # It is tried again with the bot's next turn.
                profile.write_id(identity.id)
                self._save(replace(identity, marked=True))
