"""Retries a request when the server says that it is busy."""

from __future__ import annotations

import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz

import httpx

from .deadline import Deadline

# These two mean that the request was not acted on. Repeating any other might be billed twice.
BUSY = (429, 503)
_BACKOFF_SECONDS = (0.5, 1.0, 2.0)


def retry_after(response: httpx.Response) -> float | None:
    """Return the seconds that the server asks us to wait, which it may give as a number or as a date."""
    value = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else None


def advice(response: httpx.Response) -> str:
    wait = retry_after(response)
    return f"Try again in {wait:.0f} s." if wait else "Try again later."


def while_busy(send: Callable[[], httpx.Response], deadline: Deadline) -> httpx.Response:
    """Return the first response that is not busy, or the last one if waiting would outlast the deadline."""
    response = send()
    for backoff in _BACKOFF_SECONDS:
        # Cloudflare sends its browser check as a 503, and no wait will pass that.
        if response.status_code not in BUSY or "cf-mitigated" in response.headers:
            break
        asked = retry_after(response)
        wait = backoff if asked is None else asked
        if wait >= deadline.left:
            break
        response.close()
        deadline.sleep(wait)
        response = send()
    return response
