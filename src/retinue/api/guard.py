"""Stands before every route: who is calling, from where, and with how much."""

from __future__ import annotations

import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..access.service import Access
from ..errors import Forbidden, RetinueError, SignInRequired, StorageUnavailable, TooLarge
from ..machines.addresses import is_private
from ..machines.errors import NotDelivered
from ..machines.keys import FLEET_MEMBER, Keys
from ..machines.keys import Scope as KeyScope
from ..machines.protocol import PROTOCOLS, PROTOCOLS_HEADER, SENDER_HEADER, THIS_SERVER, Protocols
from ..paths import MAX_UPLOAD_BYTES
from ..routines import webhooks
from ..turns.core import Core
from ..zones import ZONE_HEADER, agree, find_zone

PUBLIC = ("/signin", "/api/signin")
HEALTH = "/health"
PAIRING = "/api/peer/pair"
_HERMES_PEERS = ("/v1/", "/p/", "/api/sessions")
PEER_PATHS = ("/api/peer/", *_HERMES_PEERS)
_SECONDS_FOR_LOCK = 30
# The person's own routes that another machine's manage key opens too.
MANAGED = re.compile(r"/api/(abilities|bots(/[^/]+(/duplicate|/schedule|/routines(/.*)?)?)?)")
_MAX_JSON_BYTES = 4 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(error: RetinueError | StorageUnavailable, path: str = "") -> Response:
    """`hermes peer` expects an error in Hermes' form."""
    said = {"message": str(error)} if path.startswith(_HERMES_PEERS) else str(error)
    return JSONResponse({"error": said}, error.status)


def opens_to_manage_key(method: str, path: str) -> bool:
    return bool(MANAGED.fullmatch(path)) and (path, method) != ("/api/bots", "GET")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Admits a request, and leaves the signed-in `device` or the `peer` machine in `request.state`."""

    def __init__(self, app: ASGIApp, access: Access, keys: Keys, core: Core, host: str, cookie: str) -> None:
        self._keys, self._db = keys, core.db
        self._app, self._access, self._settings, self._cookie = app, access, core.settings, cookie
        machine = socket.gethostname().lower()
        self._names = {host.lower()} if _is_loopback(host) else {host.lower(), machine, f"{machine}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, app = Request(scope), self._app
        request.state.device, request.state.peer, request.state.access = None, None, self._access
        try:
            if scope["path"] == HEALTH or scope["path"].startswith(webhooks.PATH):
                pass  # These answer under any name. A webhook checks its own secret.
            elif self._admits_machine(request):
                _check_privacy(request)
                _check_protocol(request)
            else:
                self._check_origin(request)
                self._identify(request)
            _check_size(request)
            # Stop must not wait, since it ends what runs even if that cannot be recorded yet.
            if request.method != "GET" and not scope["path"].endswith("/stop"):
                await self._db.wait_until_unlocked(_SECONDS_FOR_LOCK)
        except (RetinueError, StorageUnavailable) as error:
            wants_page = isinstance(error, SignInRequired) and "text/html" in request.headers.get(
                "accept", ""
            )
            app = RedirectResponse("/signin", 303) if wants_page else refusal(error, scope["path"])
        await app(scope, receive, send_with_headers)

    def _admits_machine(self, request: Request) -> bool:
        """A machine may know this one by any name. No page has a key, or can post without an Origin."""
        path, headers = request.scope["path"], request.headers
        if headers.get(SENDER_HEADER) == THIS_SERVER:
            raise Forbidden("That address leads back to this Retinue. Give the address of another machine.")
        request.state.peer = peer = request.scope.get(FLEET_MEMBER) or self._keys.identify(headers)
        if not peer:
            pairs = path == PAIRING and "x-retinue-password" in headers and "origin" not in headers
            if not pairs and path.startswith(_HERMES_PEERS) and "origin" not in headers:
                raise SignInRequired("That key is not valid here. `retinue key grant NAME` there gives one.")
            return pairs
        if not path.startswith(PEER_PATHS):
            if not opens_to_manage_key(request.method, path):
                raise Forbidden("A machine's key does not allow this. Use Retinue on that machine itself.")
            peer.require(KeyScope.MANAGE)
        return True

    def _check_origin(self, request: Request) -> None:
        """A page elsewhere must not reach us, whether by its own name or by pointing one at our address."""
        host = request.headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        public = urlsplit((self._settings.now.public_url or "").lower())
        if not (_is_loopback(name) or name in (*self._names, request.scope["server"][0], public.hostname)):
            raise Forbidden(
                "This server does not go by that name. Set it with `retinue config public_url URL`."
            )
        own = (f"http://{host}", f"https://{host}", f"{public.scheme}://{public.netloc}")
        following_a_link = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
        foreign = (
            request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not following_a_link
        )
        if foreign or request.headers.get("origin", own[0]).lower() not in own:
            raise Forbidden("Requests from other sites are refused. Open Retinue at its own address.")

    def _identify(self, request: Request) -> None:
        cookie = request.cookies.get(self._cookie)
        request.state.device = self._access.device(cookie) if cookie else None
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        path = request.scope["path"]
        if request.state.device or self._access.is_token(token):
            self._learn_zone(request)
        elif path not in PUBLIC and not path.startswith("/static/"):
            raise SignInRequired("Sign in first. `retinue login` prints a link.")

    def _learn_zone(self, request: Request) -> None:
        """A shell with the machine's own zone says nothing of the owner, who may have come by SSH."""
        if not self._settings.now.timezone and (name := request.headers.get(ZONE_HEADER)):
            with suppress(RetinueError, StorageUnavailable):
                zone = find_zone(name)
                if request.state.device or not agree(zone, None):
                    self._settings.change({"timezone": zone.key})


def _check_privacy(request: Request) -> None:
    """Retinue sends no key that way. Other programs must not get used to it."""
    if request.scope["scheme"] == "http" and request.client and not is_private(request.client.host):
        raise Forbidden(
            "That came over plain HTTP from a public address. Use https:// or SSH, and replace the key. "
            "A proxy must set X-Forwarded-Proto."
        )


def _check_protocol(request: Request) -> None:
    """The answer is one that makes the other Retinue keep its messages and try again."""
    theirs = Protocols.parse(request.headers.get(PROTOCOLS_HEADER))
    mismatch = PROTOCOLS.mismatch(theirs, socket.gethostname(), "the machine that connects to it")
    if mismatch and not request.scope["path"].startswith(_HERMES_PEERS):
        raise NotDelivered(mismatch)


def _check_size(request: Request) -> None:
    path, limit = request.scope["path"], _MAX_JSON_BYTES
    if path.startswith(("/api/uploads", "/api/peer/uploads", "/v1/chat/")):
        limit = MAX_UPLOAD_BYTES
    elif path.startswith(webhooks.PATH):
        limit = webhooks.MAX_BYTES
    if "transfer-encoding" in request.headers:
        raise RetinueError("Send the request with a Content-Length.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLarge(f"That is more than {limit >> 20} MB. Send something smaller.")
