"""HTTP to one machine, directly or through SSH, with every failure as one of our errors."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx

from ..errors import RetinueError
from ..hermes.documents import dig
from ..text import one_line
from .addresses import checked_ssh_host, checked_url, is_private, private_addresses
from .errors import REFUSALS, AccessDenied, NotDelivered, SlowToAnswer, Unreachable, WrongService
from .protocol import SECONDS_BETWEEN_PINGS, SENDER_HEADER, THIS_SERVER
from .ssh import Tunnel

SECONDS_TO_ANSWER = 10
LONGEST_SILENCE = SECONDS_BETWEEN_PINGS + SECONDS_TO_ANSWER  # Of a stream from another Retinue.
_SECONDS_TO_CONNECT = 5
_MAX_BYTES = 64 << 20
# Below the time after which a server closes an idle connection.
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=4)


class PrivateOnly(httpx.AsyncHTTPTransport):
    """Plain HTTP. It dials the very address that it checked, and no proxy."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.host
        try:
            *others, last = [host] if is_private(host) else await asyncio.to_thread(private_addresses, host)
        except (OSError, UnicodeError):
            raise httpx.ConnectError(f"the name {host} is unknown") from None
        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await self._dial(request, address)
        return await self._dial(request, last)

    async def _dial(self, request: httpx.Request, address: str) -> httpx.Response:
        request.url = request.url.copy_with(host=address)
        return await super().handle_async_request(request)


class Link:
    def __init__(self, name: str, url: str, ssh: str | None) -> None:
        """With `ssh`, the URL is the server's as seen from that host."""
        self.name, self._tunnel = name, None
        address = httpx.URL(checked_url(url))
        plain = address.scheme == "http"
        transport: httpx.AsyncHTTPTransport | None = None
        if ssh:
            if plain and not (address.host == "localhost" or is_private(address.host)):
                raise AccessDenied("Behind SSH, plain HTTP goes only to localhost or a private IP address.")
            target = f"[{address.host}]:{address.port or (80 if plain else 443)}"
            self._tunnel = Tunnel(checked_ssh_host(ssh), target)
            # `verify` loads the certificates, which takes long, and plain HTTP has no use for them.
            transport = httpx.AsyncHTTPTransport(
                uds=str(self._tunnel.socket), verify=not plain, limits=_LIMITS
            )
        elif plain:
            transport = PrivateOnly(verify=False, limits=_LIMITS)
        self._http = httpx.AsyncClient(
            base_url=address, transport=transport, limits=_LIMITS, headers={SENDER_HEADER: THIS_SERVER}
        )

    async def aclose(self) -> None:
        await self._http.aclose()
        if self._tunnel:
            await self._tunnel.close()

    async def call(self, method: str, path: str, seconds: float = SECONDS_TO_ANSWER, **options: Any) -> Any:
        async with self._open(method, path, seconds, **options) as response:
            return self._parse(await self._read(response))

    async def download(self, path: str, **options: Any) -> bytes:
        async with self._open("GET", path, SECONDS_TO_ANSWER, **options) as response:
            return bytes(await self._read(response))

    async def events(self, path: str, seconds: float, **options: Any) -> AsyncIterator[Any]:
        """The data of server-sent events. `seconds` is the longest silence."""
        async with self._open("GET", path, seconds, **options) as response:
            rest = bytearray()
            async for chunk in response.aiter_bytes():
                rest += chunk
                self._bound(rest)
                if b"\n" in chunk:
                    *lines, rest = rest.split(b"\n")
                    for line in lines:
                        if line.startswith(b"data: "):
                            yield self._parse(line[6:])

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, seconds: float, **options: Any
    ) -> AsyncIterator[httpx.Response]:
        if self._http.is_closed:
            raise NotDelivered(f"The address of {self.name} has just changed. Try again.")
        if self._tunnel:
            await self._tunnel.open()
        timeout = httpx.Timeout(seconds, connect=_SECONDS_TO_CONNECT)
        try:
            async with self._http.stream(method, path, timeout=timeout, **options) as response:
                if not response.is_success:
                    raise self._refusal(response.status_code, await self._read(response))
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotDelivered(f"{self.name} cannot be reached ({str(error) or 'no answer'}).") from None
        except httpx.TimeoutException:
            raise SlowToAnswer(f"{self.name} is slow to answer.") from None
        except httpx.HTTPError:
            raise Unreachable(f"{self.name} cannot be reached (the connection broke).") from None

    async def _read(self, response: httpx.Response) -> bytearray:
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            self._bound(body)
        return body

    def _bound(self, data: bytearray) -> None:
        if len(data) > _MAX_BYTES:
            raise AccessDenied(f"{self.name} answers with over {_MAX_BYTES >> 20} MB. Check its address.")

    def _parse(self, data: bytearray) -> Any:
        try:
            return json.loads(data)
        except ValueError:
            raise Unreachable(
                f"{self.name} answers like neither Retinue nor Hermes. Check its address."
            ) from None

    def _refusal(self, status: int, body: bytearray) -> RetinueError:
        error = None
        with suppress(ValueError):
            error = dig(json.loads(body), "error")
        said = one_line(str(dig(error, "message") or error or f"HTTP {status}"))[:400]
        if status == 404 and not error:
            return WrongService(
                f"Neither Retinue nor Hermes' API server answers as {self.name}. Check its address."
            )
        if status in (429, 503):
            return NotDelivered(f"{self.name} is busy or starting ({said}).")
        if status >= 500:
            return Unreachable(f"{self.name} cannot be reached ({said}).")
        if status < 400:
            return WrongService(
                f"{self.name} redirects, and a key follows no redirect. Give its final address."
            )
        if status == 401:
            return AccessDenied(
                f"{self.name} refuses the key. Give it another with `retinue machine add {self.name}`."
            )
        return REFUSALS.get(status, RetinueError)(f"{self.name}: {said}")
