"""An HTTP client that dials only the addresses that it has just checked."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import httpcore
import httpx

from ..http_clients import pooled_client, shared
from . import screening

# An address that swallows packets must leave time for the next one.
_SECONDS_PER_ADDRESS = 4


class _GuardedBackend(httpcore.NetworkBackend):
    def __init__(self, backend: httpcore.NetworkBackend) -> None:
        self._backend = backend

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.NetworkStream:
        *others, last = addresses = screening.resolve(host)
        screening.check_resolved(host, addresses)
        for address in others:
            try:
                return self._backend.connect_tcp(
                    address, port, _SECONDS_PER_ADDRESS, local_address, socket_options
                )
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return self._backend.connect_tcp(last, port, timeout, local_address, socket_options)


@shared
def client() -> httpx.Client:
    """Return the shared client. Behind a proxy, which resolves names itself, this guard does not apply."""
    guarded = pooled_client()
    # httpx has no public way to pass a backend. If these names change, this raises and nothing is fetched.
    pool = guarded._transport._pool  # type: ignore[attr-defined]
    pool._network_backend = _GuardedBackend(pool._network_backend)
    return guarded
