"""A small client for the Chrome DevTools Protocol, and the starting of a browser to speak it to."""

from __future__ import annotations

import itertools
import json
import logging
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from ..deadline import Deadline
from ..errors import Failure
from ..hermes.browser import Browser, InstalledBrowser
from ..text import one_line
from ..workers import keyless_environment

Message = dict[str, Any]

_FLAGS = (
    "--headless",
    "--remote-debugging-port=0",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--password-store=basic",
    "--use-mock-keychain",
)
_POLL_SECONDS = 0.05
_MOST_MESSAGE_BYTES = 64 * 2**20
# At the debug level the library would log every cookie and page.
_QUIET = logging.Logger(__name__, logging.CRITICAL)


class Connection:
    """One thread makes calls and receives events. Any thread may send a command that needs no answer."""

    def __init__(self, socket: ClientConnection, deadline: Deadline) -> None:
        self._socket, self._deadline = socket, deadline
        self._ids = itertools.count(1)
        self.on_event: Callable[[str, Message], None] = lambda method, parameters: None

    def send(self, method: str, session: str | None = None, **parameters: object) -> int:
        command = {"id": (number := next(self._ids)), "method": method, "params": parameters}
        self._socket.send(json.dumps(command | ({"sessionId": session} if session else {})))
        return number

    def call(self, method: str, session: str | None = None, **parameters: object) -> Message:
        number = self.send(method, session, **parameters)
        while (message := self.receive()).get("id") != number:
            pass
        if "error" in message:
            raise Failure(f"{method}: {one_line(message['error'].get('message', ''), 100)}.")
        return dict(message["result"])

    def receive(self) -> Message:
        """Return the next message, or an empty one after a moment. Events also go to `on_event`."""
        self._deadline.check()
        try:
            message: Message = json.loads(self._socket.recv(_POLL_SECONDS))
        except TimeoutError:
            return {}
        if "method" in message:
            self.on_event(message["method"], message["params"])
        return message


@contextmanager
def connected(browser: Browser, deadline: Deadline) -> Iterator[Connection]:
    with ExitStack() as stack:
        try:
            if isinstance(browser, InstalledBrowser):
                endpoint = stack.enter_context(_started(browser, deadline))
            else:
                endpoint = browser.endpoint
            socket = connect(
                endpoint,
                proxy=None,
                compression=None,
                max_size=_MOST_MESSAGE_BYTES,
                open_timeout=deadline.check(),
                close_timeout=1,
                logger=_QUIET,
            )
            with socket:
                yield Connection(socket, deadline)
        except (OSError, WebSocketException) as error:
            # The error's text may quote the endpoint, which can hold a key.
            raise Failure(f"It did not answer ({type(error).__name__}). Run `hermes doctor`.") from None


@contextmanager
def _started(browser: InstalledBrowser, deadline: Deadline) -> Iterator[str]:
    """Start the browser with an empty profile, and yield its endpoint."""
    with tempfile.TemporaryDirectory(prefix="telem-", ignore_cleanup_errors=True) as folder:
        flags = [*_FLAGS, f"--user-data-dir={folder}", *([] if browser.has_sandbox else ["--no-sandbox"])]
        process = psutil.Popen(
            [browser.executable, *flags],
            env=keyless_environment() | {"TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            with deadline.on_expiry(lambda: _kill(process)):
                address = Path(folder, "DevToolsActivePort")
                while len(lines := address.read_text().split() if address.exists() else []) < 2:
                    if process.poll() is not None:
                        raise Failure("It ended as it started. Run `hermes doctor`.")
                    deadline.sleep(min(_POLL_SECONDS, deadline.check()))
                yield f"ws://127.0.0.1:{lines[0]}{lines[1]}"
        finally:
            _kill(process)
            process.wait()


def _kill(process: psutil.Process) -> None:
    family = [process]
    with suppress(psutil.Error):
        family += process.children(recursive=True)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
