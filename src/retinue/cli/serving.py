"""Commands that start and end the server."""

from __future__ import annotations

import os
import signal
import time
from typing import Any

from ..errors import RetinueError
from ..paths import address_file, hermes_root
from .client import Client
from .common import Arguments, command, group

PORT = 8747


def up(arguments: Arguments) -> None:
    """Run the server until Ctrl+C."""
    from ..server import serve

    serve(hermes_root(), arguments.host, arguments.port)


def down(_: Arguments) -> None:
    """End the running server. Queued messages are kept."""
    client = Client()
    client.get("status")  # Proves that the process is ours.
    os.kill(client.pid, signal.SIGTERM)
    deadline = time.monotonic() + 30
    while address_file(client.root).exists():
        if time.monotonic() > deadline:
            raise RetinueError(f"The server is still running after 30 s. Kill process {client.pid}.")
        time.sleep(0.05)


def demo(arguments: Arguments) -> None:
    """Try Retinue with no key: real Hermes in a throwaway home, with a scripted model."""
    from ..demo.show import run_demo

    run_demo(arguments.host, arguments.port)


def install(arguments: Arguments) -> None:
    """Keep the server running under systemd or launchd, also after a restart."""
    from .. import service

    print(service.install(hermes_root(), ["--host", arguments.host, "--port", str(arguments.port)]))


def uninstall(_: Arguments) -> None:
    """End the service and remove it. Bots and chats stay."""
    from .. import service

    print(service.uninstall(hermes_root()))


def add_commands(commands: Any) -> None:
    listeners = [(command(commands, "up", up), PORT), (command(commands, "demo", demo), PORT + 1)]
    command(commands, "down", down)
    service = group(commands, "service", "Run the server as a service.")
    listeners.append((command(service, "install", install), PORT))
    command(service, "uninstall", uninstall)
    for parser, port in listeners:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
        parser.add_argument(
            "--port",
            type=int,
            default=port,
            help="port to listen on; 0 picks a free one (default: %(default)s)",
        )
