"""The stream that all members read: who belongs, who is connected, and their bots."""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256

from pydantic import ValidationError

from .connection import Connection, Stored
from .frames import Absence, Status
from .identity import NEVER, Identity, Stamp, Unreadable
from .membership import Member
from .subjects import ABSENT, MEMBERS, ROSTER, STATUS, Subjects

log = logging.getLogger(__name__)
_AT_ONCE = 20


def roster_digest(roster: bytes) -> str:
    return sha256(roster).hexdigest()[:16]


@dataclass
class Notices:
    """The newest that the board has about one member."""

    status: Status | None = None
    status_stamp: Stamp = NEVER
    absent_since: Stamp = NEVER
    roster: bytes = b""  # As JSON, which is parsed only by those who need it.
    roster_digest: str = ""
    roster_stamp: Stamp = NEVER

    @property
    def is_online(self) -> bool:
        return bool(self.status and self.status.online) and self.absent_since < self.status_stamp


class Board:
    def __init__(
        self,
        identity: Identity,
        subjects: Subjects,
        hub: Member,
        on_members: Callable[[bytes], None],
        on_change: Callable[[str], None],
    ) -> None:
        """`on_members` is given each list as it was signed, and `on_change` the id of a member with news."""
        self._identity, self._subjects, self._hub = identity, subjects, hub
        self._on_members, self._on_change = on_members, on_change
        self.members: dict[str, Member] = {}
        self.about: dict[str, Notices] = defaultdict(Notices)

    def forget_statuses(self) -> None:
        """The hub may have lost its store while there was no connection."""
        self.about.pop(self._identity.id, None)
        for notices in self.about.values():
            notices.status, notices.status_stamp, notices.absent_since = None, NEVER, NEVER

    async def catch_up(self, connection: Connection) -> None:
        notice = self._subjects.notice
        await self._fetch(connection, [notice(self._hub.id, MEMBERS)])
        await self._fetch(connection, [notice(id, STATUS) for id in self.members])
        wanted = []
        for id in self.members:
            known = self.about[id]
            if not known.status or known.status.roster != known.roster_digest:
                wanted.append(notice(id, ROSTER))
            if known.is_online:
                wanted.append(notice(self._hub.id, ABSENT + id))
        await self._fetch(connection, wanted)

    async def _fetch(self, connection: Connection, subjects: Iterable[str]) -> None:
        pending = list(subjects)
        for start in range(0, len(pending), _AT_ONCE):
            asked = [
                connection.newest(self._subjects.board, one) for one in pending[start : start + _AT_ONCE]
            ]
            for stored in filter(None, await asyncio.gather(*asked)):
                self.receive(stored)

    def receive(self, stored: Stored) -> None:
        author, topic, *_ = self._subjects.variables(stored.subject)
        if (author, topic) == (self._hub.id, MEMBERS):
            return self._on_members(stored.data)
        if not (member := self.members.get(author)):
            return None
        try:
            stamp, payload = self._identity.open(stored.subject, stored.data, member.key, private=False)
            author = self._note(author, topic, stamp, payload)
        except (Unreadable, ValidationError) as error:
            log.warning("A notice on the fleet's board is ignored: %s", error)
            if author == self._identity.id:  # It has taken the place of ours, which must be stored again.
                self.about.pop(author, None)
        return self._on_change(author)

    def _note(self, author: str, topic: str, stamp: Stamp, payload: bytes) -> str:
        """Returns whom it is about."""
        known = self.about[author]
        if topic == STATUS and (stamp > known.status_stamp or author == self._identity.id):
            known.status, known.status_stamp = Status.model_validate_json(payload), stamp
        elif topic == ROSTER and (stamp > known.roster_stamp or author == self._identity.id):
            known.roster, known.roster_digest, known.roster_stamp = payload, roster_digest(payload), stamp
        elif topic.startswith(ABSENT) and author == self._hub.id:
            known = self.about[author := topic.removeprefix(ABSENT)]
            known.absent_since = max(known.absent_since, Absence.model_validate_json(payload).status)
        return author

    async def publish(self, connection: Connection, topic: str, payload: bytes) -> None:
        subject = self._subjects.notice(self._identity.id, topic)
        sealed, stamp = self._identity.seal(subject, payload), self._identity.stamp
        await connection.store(subject, sealed)
        self._note(self._identity.id, topic, stamp, payload)
