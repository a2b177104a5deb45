"""The token with which a machine joins, and its one request to the hub."""

from __future__ import annotations

import asyncio
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

from pydantic import TypeAdapter, ValidationError

from ...errors import Forbidden, RetinueError
from ...store.tables import dump
from ..errors import AccessDenied, Unreachable
from .connection import Connection, Login
from .frames import Welcome
from .identity import Identity, Unreadable, decode, derive, encode
from .membership import Server
from .subjects import Subjects

_PREFIX = "retinue-fleet-"
_MAX_BYTES = 1 << 20
_TRIES, _SECONDS_BETWEEN_TRIES = 3, 0.5
NO_LONGER_VALID = (
    "That invitation has been used, has expired or was withdrawn. "
    "Get another with `retinue fleet invite NAME` on the hub."
)


def digest_of(secret: bytes) -> str:
    return sha256(secret).hexdigest()


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    hub: str  # Its public keys.
    server: Server
    secret: str = field(repr=False)

    @property
    def password(self) -> str:
        return derive(self.secret.encode(), "login").hex()

    def __str__(self) -> str:
        return _PREFIX + encode(zlib.compress(dump(self)))

    @classmethod
    def parse(cls, typed: str) -> Token:
        """Mail and chat programs break long lines, and people copy the quotes or the command too."""
        if not (found := re.search(rf"{_PREFIX}([\w-]*)", "".join(typed.split()), re.ASCII)):
            raise RetinueError(
                f"That is no invitation, which begins with {_PREFIX}. "
                "Get one with `retinue fleet invite NAME` on the hub."
            )
        with suppress(ValueError, zlib.error):
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(decode(found[1]), _MAX_BYTES)
            if unpacker.eof and (token := TypeAdapter(cls).validate_json(data)).server.urls:
                return token
        raise RetinueError("That invitation is cut short or damaged. Copy all of it again.")


async def ask_to_join(token: Token, identity: Identity) -> bytes:
    """Returns the list of members, as the hub has signed it."""
    for _ in range(_TRIES - 1):  # The hub answers the same machine again, should its answer be lost.
        with suppress(Unreachable):
            return await _ask(token, identity)
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
    return await _ask(token, identity)


async def _ask(token: Token, identity: Identity) -> bytes:
    subjects = Subjects(token.hub)
    subject, login = subjects.join(token.id), Login(token.id, token.password, subjects.inbox(token.id))
    request = identity.key.encode() + b" " + identity.seal(subject, token.secret.encode(), token.hub)
    try:
        connection = await Connection.open(token.server, login)
    except AccessDenied:
        if token.server.is_ours:
            raise Forbidden(NO_LONGER_VALID) from None
        raise
    try:
        answer = await connection.request(subject, request)
        welcome = Welcome.model_validate_json(identity.open(subject, answer, token.hub, private=True)[1])
    except (Unreachable, Unreadable, ValidationError):
        raise Unreachable(
            "Retinue on the fleet's hub does not answer. Check that it runs, and try again."
        ) from None
    finally:
        await connection.close()
    if welcome.refusal:
        raise Forbidden(welcome.refusal)
    return decode(welcome.signed_members)
