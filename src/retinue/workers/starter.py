"""Starting a worker: forked where that can be vouched for, else as a stock backend."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from ..errors import RetinueError
from ..hermes import launch
from ..hermes.profiles import Profile
from ..hermes.rpc import LINE_LIMIT, Gone
from .forkserver import Fork, ForkServer
from .orphans import MARK, new_mark
from .selfcheck import Unfit, prepare

log = logging.getLogger(__name__)
Process = Fork | asyncio.subprocess.Process
SWITCH = "RETINUE_WORKERS"
_SECONDS_TO_PREPARE = 120
_SECONDS_TO_FORK = 20
_SECONDS_BEFORE_NEW_CHECK = 600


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
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *launch.command(script),
        env=launch.environment(profile.home) | {MARK: mark},
        cwd=profile.workspace,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        limit=LINE_LIMIT,
        start_new_session=True,  # Ctrl+C is for the server, which ends its workers in order.
    )


class Starter:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._ruled_out = _ruled_out()
        self._unfit, self._checked = "", 0.0
        self._doubts: dict[str, tuple[Profile, str]] = {}  # By bot: its profile as it was, and why.
        self._libraries: set[str] = set()  # A new self-check covers them.
        self._server: ForkServer | None = None
        self._preparing: asyncio.Task[None] | None = None
        if not self._ruled_out:
            self._renew()

    def describe(self) -> str:
        if self._ruled_out:
            return f"stock, because {self._ruled_out}"
        if self._unfit:
            return f"stock, because the fork server failed its self-check: {self._unfit}"
        if not self._server:
            return "forked, once the fork server has passed its self-check"
        if self._server.ended.done():
            return "stock for the next wake, because the fork server has ended; that wake starts it again"
        doubts = [(profile.name, doubt) for profile, doubt in self._doubts.values() if profile.home.exists()]
        exceptions = [f"stock for {bot}, because {doubt}" for bot, doubt in sorted(doubts)]
        return "; ".join(["forked, because the fork server passed its self-check", *exceptions])

    async def ready(self, profile: Profile) -> None:
        """Wait for a fork server that is being prepared, if this bot would use it."""
        if self._preparing and not self._unfit and not self._doubted(profile):
            await asyncio.shield(self._preparing)

    def _doubted(self, profile: Profile) -> bool:
        if profile.name in self._doubts and self._doubts[profile.name][0].stamp != profile.stamp:
            del self._doubts[profile.name]
        return profile.name in self._doubts

    async def start(self, profile: Profile, mark: str, script: str) -> Process:
        """`script` is the one in `hermes/child/` to run: `worker` or `routine_link`."""
        if self._unfit and time.monotonic() - self._checked > _SECONDS_BEFORE_NEW_CHECK:
            self._renew()
        if (server := self._server) and not self._doubted(profile):
            self._libraries |= _libraries_of(profile)
            environment = launch.environment(profile.home) | {MARK: mark}
            fork = server.fork(environment, profile.workspace, script, libraries=list(self._libraries))
            try:
                async with asyncio.timeout(_SECONDS_TO_FORK):
                    return await fork
            except (Gone, TimeoutError):
                self._replace(server)  # This bot is up sooner without waiting for the next.
        return await start_stock(profile, mark, script)

    async def kind(self, profile: Profile, process: Process) -> str:
        """What the process turns out to be, once it has read its profile."""
        if not isinstance(process, Fork):
            return "stock"
        server, verdict = self._server, await process.verdict()
        if verdict.get("outdated"):
            self._replace(server)
        elif verdict:
            self._doubts[profile.name] = profile, verdict["doubt"]
        return "stock" if verdict else "forked"

    def _replace(self, server: ForkServer | None) -> None:
        if server and server is self._server:
            self._renew()

    def _renew(self) -> None:
        previous, self._server, self._checked = self._server, None, time.monotonic()
        self._doubts.clear()
        self._preparing = asyncio.create_task(self._prepare(previous))

    async def _prepare(self, previous: ForkServer | None) -> None:
        if previous:
            await previous.end()
        environment = launch.environment(self._root) | {MARK: new_mark()}
        server = None
        try:
            async with asyncio.timeout(_SECONDS_TO_PREPARE):
                server = await ForkServer.start(environment)
                await prepare(server, environment, self._libraries)
            self._server, self._unfit = server, ""
        except Exception as error:  # Whatever went wrong, stock workers still run.
            reasons = {Unfit: str(error), TimeoutError: "it took too long"}
            self._unfit = reasons.get(type(error), "it ended with an error, which the log has")
            log.exception("Workers are %s", self.describe())
        finally:
            if server and server is not self._server:
                await server.end()

    async def close(self) -> None:
        if self._preparing:
            self._preparing.cancel()
            with suppress(asyncio.CancelledError):
                await self._preparing
        if self._server:
            await self._server.end()
