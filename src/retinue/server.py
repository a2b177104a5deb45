"""`retinue up`: one server for one Hermes home."""

from __future__ import annotations

import asyncio
import fcntl
import json
import logging
import os
import signal
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

import uvicorn

from . import scratch, web
from .api.access import Access
from .api.app import create_app
from .errors import Conflict
from .hermes import admin
from .hermes.documents import read_text
from .hermes.hosting import as_plugin, until_disabled
from .hermes.profiles import MAIN, Profile
from .paths import address_file, data_dir, log_file, write_private
from .team import Team


@contextmanager
def sole_server(root: Path) -> Iterator[None]:
    """The lock goes with the process, however that ends."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    data_dir(root).mkdir(mode=0o700, exist_ok=True)
    with (data_dir(root) / "server.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            url = json.loads(read_text(address_file(root)) or "{}").get("url")
            where = f"running at {url}" if url else "starting"
            raise Conflict(
                f"Retinue is already {where}. Use that one, or end it with `retinue down`."
            ) from None
        address_file(root).unlink(missing_ok=True)
        try:
            yield
        finally:
            address_file(root).unlink(missing_ok=True)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
        # Accepted sockets inherit this. Without it, an answer on a kept-alive connection can stall for 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0]
        raise Conflict(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host."
        ) from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would wait for the event streams, then raise the signal again before the workers end."""
        yield


async def _serve(
    root: Path, listener: socket.socket, host: str, demo: Callable[[Team], Awaitable[None]] | None
) -> None:
    hermes = await admin.about(root)
    admin.refuse_newer(Profile(root, MAIN), hermes)
    team = Team(root, hermes, scripted=bool(demo))
    access = Access(team.core.db)
    app = create_app(team, access, host)
    web.install(app)
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)

    def shut_down() -> None:
        server.should_exit = True
        team.core.events.end_streams()
        team.machines.reports.close()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, shut_down)
    if as_plugin():
        disabled = asyncio.create_task(until_disabled(root))
        disabled.add_done_callback(lambda _: shut_down())
    async with team.running():
        if demo:
            await demo(team)
        url = _url(listener)
        write_private(address_file(root), json.dumps({"url": url, "token": access.token, "pid": os.getpid()}))
        # Once there is a password, no link that skips it goes to what may be a service's log.
        link = f"{url}/signin" if access.has_password else access.link(url)
        print(f"Retinue is running on Hermes {hermes['version']}. Sign in at\n\n  {link}\n", flush=True)
        await server.serve([listener])


def serve(root: Path, host: str, port: int, demo: Callable[[Team], Awaitable[None]] | None = None) -> None:
    """Run until a signal ends it. `demo` fills the team first, and marks its model as scripted."""
    with sole_server(root), _listen(host, port) as listener:
        handler = RotatingFileHandler(log_file(root), maxBytes=5 << 20, backupCount=1, encoding="utf-8")
        style = "%(asctime)s %(levelname)s %(name)s: %(message)s"
        logging.basicConfig(level=logging.INFO, format=style, handlers=[handler], force=True)
        logging.getLogger("httpx").setLevel(
            logging.WARNING
        )  # It logs each URL, and Telegram's hold the token.
        scratch.sweep([root, root / "profiles", *root.glob("profiles/*/")])
        asyncio.run(_serve(root, listener, host, demo))
