"""The three ways in which a webhook's sender can prove that it has the secret."""

from __future__ import annotations

import base64
import hmac
import re
import secrets
from collections.abc import Mapping

_PREFIX = "whsec_"
_SECONDS_OF_SKEW = 300


def new_secret() -> str:
    """In the form of Standard Webhooks. The other ways take it as text."""
    return _PREFIX + base64.b64encode(secrets.token_bytes(24)).decode()


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())


def _is_standard(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> bool:
    id, at = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", at) or abs(now - int(at)) > _SECONDS_OF_SKEW:
        return False
    digest = hmac.digest(
        base64.b64decode(secret.removeprefix(_PREFIX)), f"{id}.{at}.".encode() + body, "sha256"
    )
    expected = f"v1,{base64.b64encode(digest).decode()}"
    return any(_same(offered, expected) for offered in headers.get("webhook-signature", "").split())


def is_authentic(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> bool:
    """The names of `headers` are in lower case."""
    if github := headers.get("x-hub-signature-256"):
        return _same(github.lower(), f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}")
    if "webhook-signature" in headers:
        return _is_standard(secret, headers, body, now)
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _same(token.strip(), secret)
