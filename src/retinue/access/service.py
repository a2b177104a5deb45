"""The owner's password, signed-in devices, one-use sign-in codes and the CLI's token."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
import secrets
import time
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

from ..errors import Forbidden, NotFound, RetinueError, RetryLater, StorageUnavailable
from ..store.database import Database

_DEVICE_SECONDS = 90 * 86_400
_CODE_SECONDS = 600
_SHORTEST_PASSWORD = 8
_TRIES_A_MINUTE = 10


@dataclass(frozen=True)
class Device:
    """A signed-in browser."""

    id: str
    name: str
    created: float
    seen: float


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


async def _hash(password: str, salt: bytes) -> bytes:
    """Keyboards differ in whether an accent is a character of its own."""
    typed = unicodedata.normalize("NFKC", password).encode()
    return await asyncio.to_thread(hashlib.scrypt, typed, salt=salt, n=1 << 14, r=8, p=5)


class Access:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.token = secrets.token_urlsafe(32)
        self._codes: dict[str, float] = {}
        self._tries: list[float] = []

    def is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), self.token.encode())

    @property
    def has_password(self) -> bool:
        return self._db.value("SELECT 1 FROM owner") is not None

    async def set_password(self, password: str) -> None:
        if len(password) < _SHORTEST_PASSWORD:
            raise RetinueError(f"Choose a password of at least {_SHORTEST_PASSWORD} characters.")
        salt = secrets.token_bytes(16)
        self._db.insert("owner", {"id": 1, "salt": salt, "hash": await _hash(password, salt)}, replace=True)
        # Until now a code could be had with the CLI's token alone.
        self._codes.clear()

    def forget_owner(self) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM owner")
            self._db.run("DELETE FROM devices")

    async def check_password(self, password: str) -> None:
        owner = next(iter(self._db.rows("SELECT * FROM owner")), None)
        if owner is None:
            raise Forbidden("No password is set yet. Run `retinue password`, or open a `retinue login` link.")
        now = time.monotonic()
        self._tries = [at for at in self._tries if at > now - 60]
        if len(self._tries) >= _TRIES_A_MINUTE:
            raise RetryLater("Too many wrong passwords. Try again in a minute.")
        self._tries.append(now)
        if not hmac.compare_digest(await _hash(password, owner["salt"]), owner["hash"]):
            raise Forbidden("That is not the password. If it is lost, see `retinue password --help`.")
        self._tries = [at for at in self._tries if at != now]

    def link(self, url: str) -> str:
        """A one-use sign-in link. The code is in the fragment, which stays out of requests and logs."""
        code = secrets.token_urlsafe(24)
        self._codes[_digest(code)] = time.time() + _CODE_SECONDS if self.has_password else float("inf")
        return f"{url.rstrip('/')}/signin#{code}"

    async def sign_in(self, code: str, password: str, device: str) -> str:
        """Returns the new device's cookie. The first sign-in needs a code, and sets the password."""
        if not code:
            await self.check_password(password)
        elif self._codes.get(_digest(code), 0) < time.time():
            raise Forbidden(
                "That link is used or expired. Sign in with the password, or run `retinue login`."
            )
        elif self.has_password:
            del self._codes[_digest(code)]
        else:
            await self.set_password(password)
        cookie, now = secrets.token_urlsafe(32), time.time()
        row: dict[str, object] = {
            "id": secrets.token_hex(4),
            "cookie_hash": _digest(cookie),
            "name": device[:200],
        }
        with self._db.transaction():
            self._db.run("DELETE FROM devices WHERE seen <= ?", now - _DEVICE_SECONDS)
            self._db.insert("devices", row | {"created": now, "seen": now})
        return cookie

    def device(self, cookie: str) -> str | None:
        now = time.time()
        sql = "SELECT id, seen FROM devices WHERE cookie_hash = ? AND seen > ?"
        for id, seen in self._db.rows(sql, _digest(cookie), now - _DEVICE_SECONDS):
            if seen < now - 3600:
                with suppress(StorageUnavailable):  # The owner must be able to see that the disk is full.
                    self._db.run("UPDATE devices SET seen = ? WHERE id = ?", now, id)
            return str(id)
        return None

    def devices(self) -> list[Device]:
        sql = "SELECT id, name, created, seen FROM devices WHERE seen > ? ORDER BY created"
        return [Device(*row) for row in self._db.rows(sql, time.time() - _DEVICE_SECONDS)]

    def sign_out(self, id: str) -> None:
        if not self._db.run("DELETE FROM devices WHERE id = ?", id):
            raise NotFound(f"No device {id!r} is signed in. `retinue devices` lists them.")
