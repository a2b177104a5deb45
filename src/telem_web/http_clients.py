"""HTTP clients that keep their connections between calls."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx


def pooled_client() -> httpx.Client:
    """Return a client to share between calls and profiles, which therefore keeps no cookies."""
    return httpx.Client(
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        # httpx's five seconds would be over before a model has written its next call; after a
        # minute, load balancers drop an idle connection.
        limits=httpx.Limits(max_connections=100, keepalive_expiry=50),
    )


def shared(make: Callable[[], httpx.Client]) -> Callable[[], httpx.Client]:
    """Cache a client factory. Unlike `functools.cache`, this builds one client when threads race."""
    cached, lock = functools.cache(make), threading.Lock()

    def get() -> httpx.Client:
        with lock:
            return cached()

    return get
