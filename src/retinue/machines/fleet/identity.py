"""A member's keys. It signs all that it sends, and encrypts what is for one other member."""

from __future__ import annotations

import base64
import hmac
import secrets
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from .membership import member_id

_KEY, _SIGNATURE, _NONCE = 32, 64, 12
_STAMP = struct.Struct(">QQ")


class Unreadable(Exception):
    """The data is damaged, or is not from the member that it claims to be from."""


class Stamp(NamedTuple):
    """Orders the messages of one member, without comparing two machines' clocks."""

    run: int = 0
    number: int = 0


NEVER = Stamp()


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def new_secret() -> str:
    return encode(secrets.token_bytes(2 * _KEY))


def derive(secret: bytes, purpose: str) -> bytes:
    return hmac.digest(secret, purpose.encode(), "sha256")


class Identity:
    """Ed25519 signs. X25519 gives each pair of members a key for ChaCha20-Poly1305."""

    def __init__(self, secret: str) -> None:
        seeds = decode(secret)
        self._signing = Ed25519PrivateKey.from_private_bytes(seeds[:_KEY])
        self._exchange = X25519PrivateKey.from_private_bytes(seeds[_KEY:])
        self.key = encode(
            b"".join(one.public_key().public_bytes_raw() for one in (self._signing, self._exchange))
        )
        self.id = member_id(self.key)
        self.stamp = NEVER
        self._shared: dict[str, bytes] = {}

    def shared_with(self, key: str, purpose: str) -> bytes:
        """A secret that only this identity and the holder of that key can compute."""
        if key not in self._shared:
            self._shared[key] = self._exchange.exchange(X25519PublicKey.from_public_bytes(decode(key)[_KEY:]))
        return derive(self._shared[key], purpose)

    def seal(self, subject: str, payload: bytes, to: str | None = None) -> bytes:
        """Sign a payload for one subject. With `to`, only the holder of that key can read it."""
        self.stamp = Stamp(self.stamp.run, self.stamp.number + 1)
        if to:
            nonce = secrets.token_bytes(_NONCE)
            payload = nonce + self._cipher(to).encrypt(nonce, payload, subject.encode())
        signed = _STAMP.pack(*self.stamp) + payload
        return self._signing.sign(f"{subject} ".encode() + signed) + signed

    def open(self, subject: str, data: bytes, sender: str, *, private: bool) -> tuple[Stamp, bytes]:
        signature, signed = data[:_SIGNATURE], data[_SIGNATURE:]
        payload = signed[_STAMP.size :]
        try:
            public = Ed25519PublicKey.from_public_bytes(decode(sender)[:_KEY])
            public.verify(signature, f"{subject} ".encode() + signed)
            if private:
                payload = self._cipher(sender).decrypt(payload[:_NONCE], payload[_NONCE:], subject.encode())
            return Stamp(*_STAMP.unpack_from(signed)), payload
        except (InvalidSignature, InvalidTag, ValueError, struct.error):
            raise Unreadable(f"What came on {subject} is not signed by its sender.") from None

    def _cipher(self, key: str) -> ChaCha20Poly1305:
        return ChaCha20Poly1305(self.shared_with(key, "messages"))
