"""The few Bot API calls that the plugin makes."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .errors import (
    BadRequest,
    BadToken,
    ChatMigrated,
    RetryAfter,
    StickerError,
    TopicNotFound,
    UnknownOutcome,
    Unreachable,
)
from .settings import set_command

if TYPE_CHECKING:
    import httpx

TELEGRAM = "https://api.telegram.org"
# Hermes abandons a hook after 30 s, and a sticker may be sent from one.
TIMEOUTS = {"connect": 4.0, "pool": 4.0, "write": 4.0, "read": 8.0}

_MOST_FALLBACKS = 3

_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)


def is_local(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def server_address(api_base: str, gateway_base: str) -> str:
    """Return the Bot API's address: `api_base`, else the gateway's.

    It must be encrypted or trusted, since the token is part of every URL.
    """
    base, gateway = (url.rstrip("/").removesuffix("/bot") for url in (api_base, gateway_base))
    base = base or gateway or TELEGRAM
    with suppress(ValueError):
        url = urlsplit(base)
        private = url.scheme == "https" or (url.scheme == "http" and (is_local(base) or base == gateway))
        if private and url.hostname and url.port != 0 and not re.search(r"[\s?#]", base):
            return base
    raise StickerError(
        "api_base must be an https:// address, or http:// on this machine: "
        + set_command("api_base", "https://HOST")
    )


def topic_of(message: Mapping[str, Any]) -> int | None:
    """Return the topic of a message as the Bot API gives it. A mere reply can have a thread id too."""
    return message.get("message_thread_id") if message.get("is_topic_message") else None


@lru_cache(maxsize=8)
def _transport(proxy: str | None) -> httpx.BaseTransport:
    # A bare transport, because httpx.Client logs each address, token and all.
    import httpx

    try:
        return httpx.HTTPTransport(proxy=proxy)
    except (ValueError, httpx.InvalidURL):
        # The address is not repeated, since it may hold a password.
        raise Unreachable(
            "The proxy's address is invalid. Write TELEGRAM_PROXY as http://HOST:PORT."
        ) from None


class BotApi:
    """One bot's client. `fallback_ips` gives other addresses of the server, once a connection has failed."""

    def __init__(
        self,
        token: str,
        server: str,
        proxy: str | None = None,
        fallback_ips: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        if not _TOKEN.fullmatch(token):
            raise BadToken("TELEGRAM_BOT_TOKEN is missing or malformed. Set it with: hermes gateway setup")
        self.bot_id = token.partition(":")[0]
        self.server = server
        self._token = token
        self._proxy = proxy
        self._fallback_ips = fallback_ips
        self._working_ip: str | None = None

    def redact(self, text: str) -> str:
        return text.replace(self._token.partition(":")[2], "<token>")

    def call(self, method: str, **parameters: Any) -> Any:
        given = {name: value for name, value in parameters.items() if value is not None}
        response = self._request("POST", f"/bot{self._token}/{method}", given)
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.status_code >= 500 or not isinstance(body, dict):
            raise UnknownOutcome(f"Telegram gave no usable answer to {method} (HTTP {response.status_code}).")
        if body.get("ok"):
            return body["result"]
        hints = body.get("parameters") or {}
        if "migrate_to_chat_id" in hints:
            raise ChatMigrated(str(hints["migrate_to_chat_id"]))
        if response.status_code == 429:
            raise RetryAfter(hints.get("retry_after", 30))
        if response.status_code in (401, 404):
            raise BadToken("Telegram does not accept TELEGRAM_BOT_TOKEN. Set it with: hermes gateway setup")
        reason = self.redact(f"Telegram refused {method}: {body.get('description')}.")
        raise (TopicNotFound if "thread not found" in reason.lower() else BadRequest)(reason)

    def download(self, file_id: str) -> bytes:
        path = self.call("getFile", file_id=file_id)["file_path"]
        # A self-hosted server in local mode answers with a path on its own disk.
        if self.server != TELEGRAM and Path(path).is_absolute() and Path(path).is_file():
            return Path(path).read_bytes()
        response = self._request("GET", f"/file/bot{self._token}/{path}")
        if response.status_code != 200:
            failure = BadRequest if response.status_code < 500 else Unreachable
            raise failure(f"Telegram did not serve the sticker's picture (HTTP {response.status_code}).")
        return response.content

    def _addresses(self) -> Iterator[str | None]:
        """Yield the IP addresses to try, the last one that worked first. None is the server's own name."""
        first = self._working_ip
        yield first
        yield from (ip for ip in (*self._fallback_ips()[:_MOST_FALLBACKS], None) if ip != first)

    def _request(self, verb: str, path: str, body: dict[str, Any] | None = None) -> httpx.Response:
        """Send a request. Another address is tried only while it is certain that nothing was sent."""
        import httpx

        for ip in self._addresses():
            request = httpx.Request(verb, self.server + path, json=body, extensions={"timeout": TIMEOUTS})
            if ip:
                # The Host header stays, and the certificate must still be for the server's name.
                request.extensions["sni_hostname"] = request.url.host
                request.url = request.url.copy_with(host=ip)
            try:
                response = _transport(self._proxy).handle_request(request)
                response.read()
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError) as error:
                reason = str(error)
            except httpx.RequestError as error:
                raise UnknownOutcome(f"Telegram did not answer ({type(error).__name__}).") from None
            else:
                self._working_ip = ip
                return response
        raise Unreachable(self.redact(f"Telegram cannot be reached ({reason}). Try again later."))
