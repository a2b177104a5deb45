"""Starting a worker: forked where that is known to behave the same, and else as a stock backend."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..errors import HermesError, RetinueError
from ..hermes import admin, launch
from ..hermes.admin import Process, RequestHandler
from ..hermes.plugins import has_other_plugins
from ..hermes.profiles import Profile
from ..hermes.rpc import ConnectionClosed, Params
from .forkserver import Fork, ForkServer
from .orphans import MARK, mark_for, new_token
from .safeguards import Safeguards
from .selfcheck import SelfCheckFailed, prepare

log = logging.getLogger(__name__)
SWITCH = "RETINUE_WORKERS"
_SECONDS_TO_PREPARE = 120
_SECONDS_TO_FORK = 20
_SECONDS_BEFORE_NEW_CHECK = 600


class WorkerKind(StrEnum):
    FORKED = "forked"
    STOCK = "stock"


def _ruled_out() -> str:
    choice = os.environ.get(SWITCH, "")
    if choice not in ("", "fork", "stock"):
        raise RetinueError(f"{SWITCH} is {choice!r}. Set it to fork or stock, or unset it.")
    if choice == "stock":
        return f"{SWITCH}=stock is set"
    return "" if sys.platform == "linux" else "the fork server needs Linux"


def _libraries_of(profile: Profile) -> set[str]:
    """The large ones that a bot needs and the self-check does not."""
    model, servers = profile.config.get("model"), profile.config.get("mcp_servers")
    return {name for name, used in {"anthropic": "anthropic" in str(model), "mcp": servers}.items() if used}


async def start_stock(profile: Profile, mark: str, script: str) -> Process:
    return await launch.start(script, launch.environment(profile.home) | {MARK: mark}, profile.workspace)


async def call_for(
    starter: Starter | None,
    profile: Profile,
    mark: str,
    function: str,
    arguments: Params,
    on_request: RequestHandler | None = None,
) -> Any:
    """Run `module.function` of `hermes/child/` in the bot's folder. Cancelling the call kills its process.

    Only the server has a starter.
    """
    profile.workspace.mkdir(exist_ok=True)
    process = await (starter.start if starter else start_stock)(profile, mark, "call")
    # A forked process says which kind it is before it reads the request.
    noting = asyncio.ensure_future(starter.kind(profile, process) if starter else asyncio.sleep(0))
    try:
        return await admin.call_in(process, function, arguments, on_request)
    except HermesError as error:
        raise HermesError(profile.secrets.hide(str(error))) from None
    finally:
        noting.cancel()


class Starter:
    """Keeps a fork server that has passed its self-check, and starts processes with it or without."""

    def __init__(self, root: Path) -> None:
        self._root, self.safeguards = root, Safeguards(root)
        self._ruled_out = _ruled_out()
        self._failure, self._checked = "", 0.0
        self._fallbacks: dict[str, tuple[Profile, str]] = {}  # By bot: its profile as it was, and why.
        self._libraries: set[str] = set()  # A new self-check covers them.
        self._server: ForkServer | None = None
        self._preparing: asyncio.Task[None] | None = None
        if not self._ruled_out:
            self._renew()

    def describe(self) -> str:
        if self._ruled_out:
            return f"stock, because {self._ruled_out}"
        if self._failure:
            return f"stock, because the fork server failed its self-check: {self._failure}"
        if not self._server:
            return "forked, once the fork server has passed its self-check"
        if self._server.ended.done():
            return "stock for the next wake, because the fork server has ended; that wake starts it again"
        fallbacks = [
            (profile.name, fallback_reason)
            for profile, fallback_reason in self._fallbacks.values()
            if profile.home.exists()
        ]
        exceptions = [
            f"stock for {bot}, because {fallback_reason}" for bot, fallback_reason in sorted(fallbacks)
        ]
        return "; ".join(["forked, because the fork server passed its self-check", *exceptions])

    async def ready(self, profile: Profile) -> None:
        """Wait for a fork server that is being prepared, if this bot would use it."""
        if self._preparing and not self._failure and not self._falls_back(profile):
            await asyncio.shield(self._preparing)

    def _falls_back(self, profile: Profile) -> bool:
        if profile.name in self._fallbacks and self._fallbacks[profile.name][0].stamp != profile.stamp:
            del self._fallbacks[profile.name]
        return profile.name in self._fallbacks

    async def start(self, profile: Profile, mark: str, script: str) -> Process:
        """`script` is the one in `hermes/child/` to run: `worker` or `call`."""
        if self._failure and time.monotonic() - self._checked > _SECONDS_BEFORE_NEW_CHECK:
            self._renew()
        # Only a worker looks for what a plugin has rebound.
        plugins = has_other_plugins(profile)
        if (server := self._server) and not self._falls_back(profile) and not (plugins and script == "call"):
            self._libraries |= _libraries_of(profile)
            environment = launch.environment(profile.home) | {MARK: mark}
            fork = server.fork(
                environment, profile.workspace, script, libraries=list(self._libraries), plugins=plugins
            )
            try:
                async with asyncio.timeout(_SECONDS_TO_FORK):
                    return await fork
            except (ConnectionClosed, TimeoutError):
                self._replace(server)  # This bot is up sooner without waiting for the next.
        self.safeguards.refresh()  # A stock process loads whichever Hermes is installed by now.
        return await start_stock(profile, mark, script)

    async def ask(self, profile: Profile, function: str, *, seconds: float = 60, **arguments: object) -> Any:
        """Run a short `module.function` of `hermes/child/` for a bot, without waking it."""
        try:
            async with asyncio.timeout(seconds):
                return await call_for(self, profile, mark_for(self._root, new_token()), function, arguments)
        except TimeoutError:
            raise HermesError(f"Hermes did not answer in {seconds:.0f} s. Try again.") from None
        except ConnectionClosed:
            raise HermesError("Hermes ended before it had answered. Run `retinue doctor`.") from None

    async def kind(self, profile: Profile, process: Process) -> WorkerKind:
        """What the process turns out to be, once it has read its profile."""
        if not isinstance(process, Fork):
            return WorkerKind.STOCK
        server, verdict = self._server, await process.verdict()
        if verdict.get("outdated"):
            self._replace(server)
        elif verdict:
            self._fallbacks[profile.name] = profile, verdict["fallback_reason"]
        return WorkerKind.STOCK if verdict else WorkerKind.FORKED

    def _replace(self, server: ForkServer | None) -> None:
        if server and server is self._server:
            self._renew()

    def _renew(self) -> None:
        previous, self._server, self._checked = self._server, None, time.monotonic()
        self._fallbacks.clear()
        self.safeguards.refresh()
        self._preparing = asyncio.create_task(self._prepare(previous))

    async def _prepare(self, previous: ForkServer | None) -> None:
        if previous:
            await previous.end()
        environment = launch.environment(self._root) | {MARK: mark_for(self._root, new_token())}
        server = None
        try:
            async with asyncio.timeout(_SECONDS_TO_PREPARE):
                try:
                    await prepare(server := await ForkServer.start(environment), environment, self._libraries)
                except ConnectionClosed:  # It leaves if a folder on its search path changes meanwhile.
                    assert server
                    await server.end()
                    await prepare(server := await ForkServer.start(environment), environment, self._libraries)
            self._server, self._failure = server, ""
        except Exception as error:  # Whatever went wrong, stock workers still run.
            reasons = {SelfCheckFailed: str(error), TimeoutError: "it took too long"}
            self._failure = reasons.get(type(error), "it ended with an error, which the log has")
            log.exception("Workers are %s", self.describe())
        finally:
            if server and server is not self._server:
                await server.end()

    async def close(self) -> None:
        await self.safeguards.close()
        if self._preparing:
            self._preparing.cancel()
            with suppress(asyncio.CancelledError):
                await self._preparing
        if self._server:
            await self._server.end()
