"""Approving a command on another member, which takes the password of the owner there.

Bots can read a member's stored keys, and so its mail. The password therefore travels under keys that both
sides keep in memory only, and an approval is proved with those keys.
"""

from __future__ import annotations

import hmac

from ...access.service import Access
from ...errors import Conflict
from ...store.database import to_json
from ...turns.asks import Answer
from .frames import AnswerAsk, Unlock
from .identity import Identity, Unreadable, decode, derive, encode, new_secret

_PURPOSE = "approvals"


def proof(approve_key: str, ask: str, answer: Answer) -> str:
    return derive(approve_key.encode(), to_json([ask, answer])).hex() if approve_key else ""


def sealed_password(password: str, their_key: str) -> tuple[Unlock, str]:
    """The call that hands the password over, and the key for approvals if it is right."""
    ours = Identity(new_secret())
    sealed = encode(ours.seal(_PURPOSE, password.encode(errors="replace"), their_key))
    return Unlock(key=ours.key, password=sealed), ours.shared_with(their_key, _PURPOSE).hex()


class Unlocked:
    """The members that have given this machine's password since it started."""

    def __init__(self, access: Access) -> None:
        self._access, self._identity = access, Identity(new_secret())
        self.key = self._identity.key
        self.approve_keys: dict[str, str] = {}

    async def add(self, member: str, call: Unlock) -> None:
        try:
            password = self._identity.open(_PURPOSE, decode(call.password), call.key, private=True)[1]
        except (Unreadable, ValueError):
            raise Conflict("The password did not arrive whole. Try again.") from None
        await self._access.check_password(password.decode(errors="replace"))
        self.approve_keys[member] = self._identity.shared_with(call.key, _PURPOSE).hex()

    def proves(self, member: str, call: AnswerAsk) -> bool:
        expected = proof(self.approve_keys.get(member, ""), call.ask, call.answer)
        return bool(expected) and hmac.compare_digest(expected.encode(), call.proof.encode())
