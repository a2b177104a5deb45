"""What an exception from any provider's client says: the provider's words, and how long to wait."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from .channel import Params

_DELAY_IN_TEXT = re.compile(r"(?:retry|try again) in (\d+(?:\.\d+)?) ?s", re.IGNORECASE)


def _retry_after(error: Exception) -> float | None:
    header = getattr(getattr(error, "response", None), "headers", {}).get("retry-after") or ""
    with suppress(ValueError):
        return (
            float(header)
            if header.replace(".", "", 1).isdigit()
            else parsedate_to_datetime(header).timestamp() - time.time()
        )
    return float(delay[1]) if (delay := _DELAY_IN_TEXT.search(str(error))) else None


def _message(error: BaseException) -> str:
    """The provider's words with its code for them, or what the network said."""
    body = getattr(error, "body", None)
    if isinstance(body, dict) and isinstance(said := body.get("error", body), dict) and said.get("message"):
        return (
            f"{said['message']} [{said['code']}]"
            if isinstance(said.get("code"), str)
            else str(said["message"])
        )
    if isinstance(body, str) and body and not body.lstrip().startswith("<"):
        return body
    if error.__cause__ and not hasattr(error, "status_code"):
        return _message(error.__cause__)
    return str(error) or type(error).__name__


def described(error: Exception, agent: Any) -> Params:
    from agent.error_classifier import classify_api_error

    known = classify_api_error(error, provider=agent.provider or "", model=agent.model or "")
    return {
        "cause": known.reason.value,
        "message": _message(error),
        "status": known.status_code,
        "retry_after": _retry_after(error),
    }
