"""Web Push to the signed-in browsers that have asked for it. It needs no account anywhere."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx

from ..errors import RetinueError
from ..store.database import Database, to_json
from ..store.tables import Table
from .notice import Notice

if TYPE_CHECKING:
    from py_vapid import Vapid

_SECONDS_KEPT = 86_400
_SECONDS_TO_SEND = 15
_GONE = (404, 410)
# A push service wants a way to reach the sender, and Apple's refuses one on localhost.
_NO_CONTACT = "mailto:retinue@example.org"


@dataclass(frozen=True)
class Subscription:
    device: str
    endpoint: str
    p256dh: str
    auth: str


def _encrypted(subscription: Subscription, message: bytes) -> bytes:
    import http_ece
    from cryptography.hazmat.primitives.asymmetric import ec

    dh, auth = (base64.urlsafe_b64decode(f"{key}==") for key in (subscription.p256dh, subscription.auth))
    own = ec.generate_private_key(ec.SECP256R1())
    return bytes(http_ece.encrypt(message, private_key=own, dh=dh, auth_secret=auth, version="aes128gcm"))


class PushSender:
    """Its libraries are loaded on first use, since they would slow the server's start."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._table = Table(db, "push_subscriptions", Subscription)

    def _key(self) -> Vapid:
        from py_vapid import Vapid

        if pem := self._db.value("SELECT pem FROM push_key"):
            return Vapid.from_pem(pem.encode())
        (key := Vapid()).generate_keys()
        self._db.insert("push_key", {"id": 1, "pem": key.private_pem().decode()})
        return key

    def public_key(self) -> str:
        """What a browser needs to subscribe."""
        from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

        point = self._key().public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return base64.urlsafe_b64encode(point).decode().rstrip("=")

    def targets(self) -> list[str]:
        return [subscription.device for subscription in self._table.where()]

    def subscribe(self, subscription: Subscription) -> None:
        try:
            url = httpx.URL(subscription.endpoint)
            _encrypted(subscription, b"A trial of its keys.")
        except (httpx.InvalidURL, ValueError):
            raise RetinueError("The browser's subscription cannot be read. Switch it off and on.") from None
        if url.scheme != "https" and (url.scheme, url.host) != ("http", "127.0.0.1"):
            raise RetinueError("A push service must have an https:// address. Try another browser.")
        self._table.insert(subscription, replace=True)

    def unsubscribe(self, device: str) -> None:
        self._table.delete("device = ?", device)

    async def send(self, target: str, notice: Notice) -> None:
        if not (subscription := self._table.first("device = ?", target)):
            return
        url = urlsplit(subscription.endpoint)
        headers = self._key().sign({"aud": f"{url.scheme}://{url.netloc}", "sub": _NO_CONTACT})
        headers |= {"TTL": str(_SECONDS_KEPT), "Content-Encoding": "aes128gcm", "Urgency": "high"}
        message = to_json({"title": notice.title, "body": notice.body, "place": notice.place}).encode()
        try:
            async with httpx.AsyncClient(timeout=_SECONDS_TO_SEND) as http:
                answer = await http.post(
                    subscription.endpoint, headers=headers, content=_encrypted(subscription, message)
                )
        except httpx.HTTPError:
            raise RetinueError(
                f"The push service {url.hostname} cannot be reached. Try again later."
            ) from None
        if answer.status_code in _GONE:
            self._table.delete("endpoint = ?", subscription.endpoint)
        elif not answer.is_success:
            raise RetinueError(f"The push service {url.hostname} answers with status {answer.status_code}.")
