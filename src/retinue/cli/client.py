"""The running server, found through the Hermes home. `http.client` loads in a fraction of httpx's time."""

from __future__ import annotations

import getpass
import http.client
import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from ..errors import PasswordRequired, RetinueError
from ..paths import address_file, hermes_root, is_locked, server_lock_file
from .common import Json


class NotRunning(RetinueError):
    """No server runs for this Hermes home, or it has just ended."""


def ask_secret(prompt: str, variable: str) -> str | None:
    """From the environment, else the terminal. Never an argument, which other users can see."""
    return os.environ.get(variable) or (getpass.getpass(prompt) if sys.stdin.isatty() else None)


def shell_zone() -> str | None:
    """TZ may also hold a rule or a file, which name no zone."""
    name = os.environ.get("TZ", "").lstrip(":")
    return name if name.find("/") > 0 and "," not in name and name.isascii() else None


def route(*parts: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    path = "/".join(quote(part, safe="", errors="replace") for part in parts)
    return f"/api/{path}" + (f"?{urlencode(given, errors='replace')}" if given else "")


def _encoded(body: Json) -> bytes:
    try:
        return json.dumps(body, ensure_ascii=False).encode()
    except UnicodeError:
        raise RetinueError("What was typed is not UTF-8 text. Set your terminal to UTF-8.") from None


class Client:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or hermes_root()
        try:
            address = json.loads(address_file(self.root).read_bytes())
        except OSError:
            address = None
        # The file outlives a crash and goes along into a copy of the home, and then leads to someone else.
        if not address or not is_locked(server_lock_file(self.root)):
            raise NotRunning(f"Retinue is not running for {self.root}. Start it with `retinue up`.")
        self.url: str = address["url"]
        self.pid: int = address["pid"]
        self._headers = {"Authorization": f"Bearer {address['token']}", "Content-Type": "application/json"}
        if zone := shell_zone():
            self._headers["X-Retinue-Timezone"] = zone

    @contextmanager
    def _open(self, method: str, path: str, body: bytes | None = None) -> Iterator[http.client.HTTPResponse]:
        try:
            with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
                connection.request(method, path, body, self._headers)
                yield connection.getresponse()
        except (OSError, http.client.HTTPException):
            raise self._lost() from None

    def _lost(self) -> NotRunning:
        return NotRunning(
            f"Lost the connection to the server at {self.url}. Start it with `retinue up`; queued "
            "messages are kept."
        )

    def call(self, method: str, path: str, body: Json | bytes | None = None) -> Any:
        with self._open(method, path, _encoded(body) if isinstance(body, dict) else body) as response:
            status, data = response.status, response.read()
        if status >= 500 and not data.startswith(b"{"):
            raise RetinueError("The server had an internal error. `retinue doctor` says where the log is.")
        answer = json.loads(data)
        if status == PasswordRequired.status and (
            password := ask_secret("Owner's password: ", "RETINUE_PASSWORD")
        ):
            self._headers["X-Retinue-Password"] = quote(password)
            try:
                return self.call(method, path, body)
            finally:
                del self._headers["X-Retinue-Password"]
        if status >= 400:
            error = RetinueError(
                answer.get("error", "Nothing has that name. Check that it contains no slash.")
            )
            error.status = status
            raise error
        return answer

    def get(self, *parts: str, **query: object) -> Any:
        return self.call("GET", route(*parts, **query))

    def post(self, *parts: str, **body: object) -> Any:
        return self.call("POST", route(*parts), body)

    def events(self, after: int) -> Iterator[Json]:
        with self._open("GET", route("events", after=after)) as response:
            for line in response:
                if line.startswith(b"data: "):
                    yield json.loads(line[6:])
        raise self._lost()
