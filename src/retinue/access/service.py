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

from ..errors import Forbidden, LinkRequired, NotFound, RetinueError, RetryLater, StorageUnavailable
from ..store.database import Database
from ..store.events import Empty, Events, Signal
from ..turns.queue import TURN_CHANGED
from ..turns.turn import Turn

_DEVICE_SECONDS = 90 * 86_400
_CODE_SECONDS = 600
_SHORTEST_PASSWORD = 8
_TRIES_A_MINUTE = 10

# Whatever else the old password had opened must close.
PASSWORD_CHANGED = Signal[Empty]()


@dataclass(frozen=True)
class Device:
    """A signed-in browser."""

    id: str
    name: str
    created: float
    seen: float


@dataclass(frozen=True)
class _Code:
    expires: float
    device: str | None  # The one that asked for it.


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


async def _hash(password: str, salt: bytes) -> bytes:
    """Keyboards differ in whether an accent is a character of its own."""
    typed = unicodedata.normalize("NFKC", password).encode()
    return await asyncio.to_thread(hashlib.scrypt, typed, salt=salt, n=1 << 14, r=8, p=5)


class Access:
    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self.token = secrets.token_urlsafe(32)
        self._token_is_exposed = False
        self._codes: dict[str, _Code] = {}
        self._tries: list[float] = []
        events.on(TURN_CHANGED, self._on_turn)

    def _on_turn(self, turn: Turn) -> None:
        self._token_is_exposed |= turn.is_started and not turn.bot.is_remote

    def is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), self.token.encode())

    @property
    def has_password(self) -> bool:
        return self._db.value("SELECT 1 FROM owner") is not None

    def check_first_visitor(self, code: str = "") -> None:
        """Before there is a password, the token stands for the owner only until a bot could have read it."""
        if code:
            self._check_code(code)
        elif self._token_is_exposed:
            raise LinkRequired(
                "No password is set yet, and a bot that has already worked could be making this request. "
                "Use the link that `retinue up` printed, or restart the server and try again at once."
            )

    def _check_code(self, code: str) -> None:
        if not (known := self._codes.get(_digest(code))) or known.expires < time.time():
            raise Forbidden(
                "That link has already been used, or has expired. Sign in with the password, or run "
                "`retinue login`."
            )

    async def set_password(self, password: str, device: str | None = None) -> None:
        """Every sign-in link ends, and every device but this one is signed out."""
        if len(password) < _SHORTEST_PASSWORD:
            raise RetinueError(f"Choose a password of at least {_SHORTEST_PASSWORD} characters.")
        salt = secrets.token_bytes(16)
        owner = {"id": 1, "salt": salt, "hash": await _hash(password, salt)}
        with self._db.transaction():
            self._db.insert("owner", owner, replace=True)
            self._db.run("DELETE FROM devices WHERE id IS NOT ?", device)
            self._events.emit(PASSWORD_CHANGED, Empty())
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

    def link(self, url: str, device: str | None = None) -> str:
        """A one-use sign-in link. The code is in the fragment, which stays out of requests and logs."""
        code = secrets.token_urlsafe(24)
        expires = time.time() + _CODE_SECONDS if self.has_password else float("inf")
        self._codes[_digest(code)] = _Code(expires, device)
        return f"{url.rstrip('/')}/signin#{code}"

    async def sign_in(self, code: str, password: str, device: str) -> str:
        """Returns the new device's cookie. The first sign-in needs a code, and sets the password."""
        if not code:
            await self.check_password(password)
        else:
            self._check_code(code)
            if self.has_password:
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
        self._codes = {digest: code for digest, code in self._codes.items() if code.device != id}
