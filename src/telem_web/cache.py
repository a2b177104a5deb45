"""Short-lived copies, so that continuing a cut result costs no request and sees the same text."""

from __future__ import annotations

import threading
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

from .hermes import profile

T = TypeVar("T")

LIFETIME_SECONDS = 600


class Cache(Generic[T]):
    """An expiring cache for each profile. The oldest entries go once the sizes add up to `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[Hashable, tuple[float, int, T]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            self._evict()
            entry = self._entries.get((profile.home(), key))
        return entry[2] if entry else None

    def put(self, key: Hashable, value: T, size: int = 1) -> None:
        key = (profile.home(), key)
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = (time.monotonic(), size, value)
            self._evict()

    def _evict(self) -> None:
        total = sum(size for _, size, _ in self._entries.values())
        for key, (stored, size, _) in list(self._entries.items()):
            if total <= self._capacity and time.monotonic() - stored < LIFETIME_SECONDS:
                break
            del self._entries[key]
            total -= size
