"""`retinue up`: one server for one Hermes home."""

from __future__ import annotations

import asyncio
import fcntl
import json
import logging
import os
import signal
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TextIO

import uvicorn

from . import scratch, web
from .api.app import create_app
from .errors import Conflict, StorageUnavailable
from .hermes.documents import read_text
from .hermes.home import Home
from .hermes.hosting import as_plugin, until_disabled
from .paths import address_file, data_dir, database_file, log_file, server_lock_file, write_private
from .store.database import Database
from .store.problems import diagnose
from .team import Team

Demo = Callable[[Team], Awaitable[None]]


def _lock(file: TextIO) -> bool:
    """Commands take the lock for an instant, to see whether a server has it."""
    for _ in range(10):
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.02)
    return False


@contextmanager
def sole_server(root: Path) -> Iterator[None]:
    """Hold the lock that one server at a time can have. It goes with the process, however that ends."""
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        data_dir(root).mkdir(mode=0o700, exist_ok=True)
        lock = server_lock_file(root).open("w")
    except OSError as error:
        raise Conflict(
            diagnose(database_file(root)) or f"Cannot use {error.filename}: {error.strerror}."
        ) from None
    with lock:
        if not _lock(lock):
            url = json.loads(read_text(address_file(root)) or "{}").get("url")
            where = f"running at {url}" if url else "starting"
            raise Conflict(f"Retinue is already {where}. Use that one, or end it with `retinue down`.")
        address_file(root).unlink(missing_ok=True)
        try:
            yield
        finally:
            address_file(root).unlink(missing_ok=True)


def _bind(host: str, port: int) -> socket.socket:
    """Take the port. It accepts connections only later, once the commands can find the server."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Accepted sockets inherit this. Without it, an answer on a kept-alive connection can stall for 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if ":" in host:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise Conflict(
            f"Cannot listen on {host} port {port}: {error}. Choose another --port or --host."
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would wait for the event streams, then raise the signal again before the workers end."""
        yield


async def _serve(root: Path, db: Database, listener: socket.socket, host: str, demo: Demo | None) -> None:
    home = await Home.open(root)
    home.refuse_newer(home.main)
    team = Team(db, home, scripted=bool(demo))
    access, app = team.access, create_app(team, host, web.routers(team))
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
        team.reports.close()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, shut_down)
    if as_plugin():
        disabled = asyncio.create_task(until_disabled(root))
        disabled.add_done_callback(lambda _: shut_down())
    async with team.running():
        team.pool.safeguards.refresh()
        if demo:
            await demo(team)
        url = _url(listener)
        write_private(address_file(root), json.dumps({"url": url, "token": access.token, "pid": os.getpid()}))
        listener.listen()
        # Once there is a password, no link that skips it goes to what may be a service's log.
        link = f"{url}/signin" if access.has_password else access.link(url)
        print(f"Retinue is running on Hermes {home.hermes.version}. Sign in at\n\n  {link}\n", flush=True)
        await server.serve([listener])


def serve(root: Path, host: str, port: int, demo: Demo | None = None) -> None:
    """Run until a signal ends it. `demo` fills the team first, and marks its model as scripted."""
    with sole_server(root), _bind(host, port) as listener, closing(Database(database_file(root))) as db:
        handler = RotatingFileHandler(log_file(root), maxBytes=5 << 20, backupCount=1, encoding="utf-8")
        style = "%(asctime)s %(levelname)s %(name)s: %(message)s"
        logging.basicConfig(level=logging.INFO, format=style, handlers=[handler], force=True)
        logging.raiseExceptions = False  # On a full disk, each lost line would print a traceback.
        # It logs each URL, and Telegram's hold the token.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        scratch.sweep([root, root / "profiles", *root.glob("profiles/*/")])
        try:
            asyncio.run(_serve(root, db, listener, host, demo))
        except (StorageUnavailable, OSError) as error:
            raise Conflict(diagnose(database_file(root)) or f"Cannot run: {error}") from None
