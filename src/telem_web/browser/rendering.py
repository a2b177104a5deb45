"""Loads a page in a browser and returns its HTML once its scripts have run.

The page gets a browser context of its own, with no cookies and a proxy that leads nowhere. Each request
that it makes is paused, screened and answered by the plugin's guarded client, so the address rules hold
for scripts, redirects and API calls too. What is not paused, such as a WebSocket, cannot connect.
"""

from __future__ import annotations

import base64
import contextvars
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from websockets.exceptions import ConnectionClosed

from ..deadline import Deadline, attempt
from ..errors import Failure
from ..fetch import download
from ..fetch.download import Download
from ..fetch.screening import Blocklist
from ..hermes.browser import Browser
from .devtools import Connection, Message, connected

_FETCHED_TYPES = ("Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other")
_MOST_REQUESTS = 300
_MOST_SECONDS = 15
# A page is finished when nothing has changed for this long. One with next to no text is given longer.
_QUIET_SECONDS, _BARE_QUIET_SECONDS, _BARE_CHARS = 0.5, 2.5, 200
# What is left of the call's time for reading the result, or for reporting the page without it.
_RESERVED_SECONDS = 1.5
# WebRTC would send UDP past the proxy. A browser that we start forbids that, and in any other this script
# takes it away. A new window or a sandboxed frame would not run the script.
_PREAMBLE = """
delete window.RTCPeerConnection;
delete window.webkitRTCPeerConnection;
window.open = () => null;
new MutationObserver(() => document.querySelectorAll("iframe[sandbox]").forEach((frame) => frame.remove()))
    .observe(document, {childList: true, subtree: true, attributeFilter: ["sandbox"]});
"""

_slots = threading.BoundedSemaphore(3)


@dataclass(frozen=True)
class RenderedPage:
    """The page's HTML, and a note for each reason why it may be incomplete."""

    file: Download
    notes: list[str]


def render(url: str, browser: Browser, is_blocked: Blocklist, deadline: Deadline) -> RenderedPage:
    deadline = deadline.earlier_by(_RESERVED_SECONDS)
    if not _slots.acquire(timeout=deadline.check()):
        raise deadline.timeout_error()
    try:
        # A port that is bound and never listens refuses every connection.
        with socket.socket() as dead_end, connected(browser, deadline) as connection:
            dead_end.bind(("127.0.0.1", 0))
            return _Tab(connection, dead_end.getsockname()[1], is_blocked, deadline).load(url)
    finally:
        _slots.release()


class _Tab:
    """One page in a browser context of its own, and the serving of its requests."""

    def __init__(
        self, connection: Connection, dead_port: int, is_blocked: Blocklist, deadline: Deadline
    ) -> None:
        self._connection, self._is_blocked, self._deadline = connection, is_blocked, deadline
        self._requests: list[threading.Thread] = []
        self._last_activity = time.monotonic()
        self._failure: Failure | None = None
        self._has_unanswered = False

        context = connection.call(
            "Target.createBrowserContext",
            disposeOnDetach=True,
            proxyServer=f"http://127.0.0.1:{dead_port}",
            proxyBypassList="<-loopback>",
        )
        connection.call("Browser.setDownloadBehavior", behavior="deny", **context)
        self._target = connection.call("Target.createTarget", url="about:blank", **context)["targetId"]
        attached = connection.call("Target.attachToTarget", targetId=self._target, flatten=True)
        self._session = attached["sessionId"]
        connection.on_event = self._on_event
        self._call("Fetch.enable")
        self._call("Page.enable")
        self._call("Page.addScriptToEvaluateOnNewDocument", source=_PREAMBLE)

    def load(self, url: str) -> RenderedPage:
        self._call("Page.navigate", url=url)
        notes = [] if self._wait_until_quiet() else ["It was still loading, so parts may be missing."]
        if self._has_unanswered:
            notes.append("Some of its requests failed or were refused, so parts may be missing.")
        root = self._call("DOM.getDocument", depth=0)["root"]
        html = self._call("DOM.getOuterHTML", nodeId=root["nodeId"], includeShadowDOM=True)["outerHTML"]
        if not root["documentURL"].startswith("http"):
            raise Failure("The page did not load.")
        download.check_redirect(root["documentURL"], self._is_blocked)
        if len(body := html.encode(errors="replace")) > download.MOST_PAGE_BYTES:
            raise Failure("The rendered page is too large.")
        return RenderedPage(Download(root["documentURL"], "text/html", "utf-8", body), notes)

    def _call(self, method: str, **parameters: object) -> Message:
        return self._connection.call(method, self._session, **parameters)

    def _wait_until_quiet(self) -> bool:
        """Serve the page's requests, and return whether it stopped changing in time."""
        end, length = time.monotonic() + min(_MOST_SECONDS, self._deadline.left - 1), 0
        while not self._failure and (now := time.monotonic()) < end:
            if self._connection.receive():
                continue
            if (latest := self._text_length()) != length or any(r.is_alive() for r in self._requests):
                length, self._last_activity = latest, now
            elif now - self._last_activity > (
                _QUIET_SECONDS if length > _BARE_CHARS else _BARE_QUIET_SECONDS
            ):
                return True
        if self._failure:
            raise self._failure
        return False

    def _text_length(self) -> int:
        with suppress(Failure):  # The page may be between two documents.
            answer = self._call("Runtime.evaluate", expression="document.body?.innerText.length")
            if isinstance(length := answer["result"].get("value"), int):
                return length
        return 0

    def _on_event(self, method: str, event: Message) -> None:
        if method == "Page.javascriptDialogOpening":
            self._connection.send("Page.handleJavaScriptDialog", self._session, accept=False)
        elif method == "Fetch.requestPaused":
            is_wanted = self._is_page(event) or event["resourceType"] in _FETCHED_TYPES
            if not is_wanted or len(self._requests) >= _MOST_REQUESTS:
                self._has_unanswered |= is_wanted
                self._reject(event)
                return
            self._last_activity = time.monotonic()
            # The context carries the profile, whose address rules apply.
            thread = threading.Thread(
                target=contextvars.copy_context().run, args=(self._answer, event), daemon=True
            )
            self._requests.append(thread)
            thread.start()

    def _is_page(self, event: Message) -> bool:
        return bool(event["resourceType"] == "Document" and event["frameId"] == self._target)

    def _answer(self, event: Message) -> None:
        is_page = self._is_page(event)
        outcome = attempt(lambda: self._relay(event["request"], is_page=is_page))
        with suppress(ConnectionClosed):
            if not isinstance(outcome, Failure):
                self._connection.send(
                    "Fetch.fulfillRequest", self._session, requestId=event["requestId"], **outcome
                )
                return
            self._has_unanswered = True
            if is_page:
                self._failure = outcome
            self._reject(event)

    def _reject(self, event: Message) -> None:
        self._connection.send(
            "Fetch.failRequest", self._session, requestId=event["requestId"], errorReason="Aborted"
        )

    def _relay(self, request: Message, *, is_page: bool) -> Message:
        download.check_redirect(request["url"], self._is_blocked)
        content = b"".join(
            base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", [])
        )
        response, body = download.relay(
            request["method"], request["url"], request["headers"], content, self._deadline
        )
        if is_page and response.is_error:
            raise Failure(f"The site answered it with HTTP {response.status_code}.")
        # The body is already whole and decompressed.
        dropped = ("content-encoding", "content-length", "transfer-encoding")
        headers = [{"name": k, "value": v} for k, v in response.headers.multi_items() if k not in dropped]
        return {
            "responseCode": response.status_code,
            "responsePhrase": response.reason_phrase or "Unknown",
            "responseHeaders": headers,
            "body": base64.b64encode(body).decode(),
        }
