"""A Hermes gateway that Retinue has started."""

from __future__ import annotations

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..errors import RetinueError
from ..hermes import gateway, launch
from ..hermes.home import Home
from ..hermes.profiles import Profile
from ..hermes.rpc import LINE_LIMIT, Connection, ConnectionClosed, Params, RpcError
from ..hermes.secrets import Secrets
from ..waiting import Backoff, Tasks, until_done_or_set
from ..workers.orphans import MARK, Marks, sweep_in_thread

log = logging.getLogger(__name__)
_STEADY_SECONDS = 120
_SECONDS_TO_PAUSE, _SECONDS_TO_EXIT = 10, 17
Handler = Callable[[str, Params], Awaitable[Params]]


class GatewayProcess:
    """One life of a gateway. `backoff` carries on from the short lives before it, if there were any.

    `on_request` answers what the gateway asks. Only this gateway can reach it; see `child/gateway_link.py`.
    """

    def __init__(
        self,
        home: Home,
        marks: Marks,
        host: str,
        stamp: str,
        hidden: Secrets,
        backoff: Backoff | None,
        on_request: Handler,
        on_change: Callable[[], object],
    ) -> None:
        self._home, self._marks, self._host, self._hidden = home, marks, host, hidden
        self._on_request, self._on_change = on_request, on_change
        self._connection: Connection | None = None
        self._calls = Tasks()
        self.health: dict[
            tuple[str, str], str
        ] = {}  # What is wrong with an account, by profile and platform.
        self.stamp = stamp
        self.backoff = backoff or Backoff(1, 300, factor=4)
        self.problem = ""  # Why it ended, if we did not end it.
        self.retry_at = 0.0
        self.outdated_since: float | None = None
        self._leaving = asyncio.Event()
        self._last_output = ""
        self.life = asyncio.create_task(self._live())

    def leave(self) -> None:
        self._leaving.set()

    async def call(self, method: str, **params: object) -> Params:
        if not self._connection or self._leaving.is_set():
            raise ConnectionClosed
        return await self._calls.start(self._connection.call(method, **params))

    async def _answer(self, method: str, params: Params) -> Params:
        if method != "health":
            return await self._on_request(method, params)
        self.health[params["account"], params["platform"]] = params["problem"]
        self._on_change()
        return {}

    async def _start(self, profile: Profile, mark: str) -> asyncio.subprocess.Process:
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours, limit=LINE_LIMIT)
        self._connection = Connection(reader, writer, lambda _: None, self._answer)
        with theirs:
            added = {MARK: mark, "PYTHONUNBUFFERED": "1", "RETINUE_LINK": str(theirs.fileno())}
            return await asyncio.create_subprocess_exec(
                *launch.command("gateway_tether"),
                env=launch.environment(profile.home) | gateway.environment(profile) | added,
                cwd=profile.home,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                limit=1 << 24,
                start_new_session=True,
            )

    async def _live(self) -> None:
        profile, born = self._home.profile(self._host), time.monotonic()
        async with self._marks.recorded() as mark:
            try:
                self._home.refuse_newer(profile)
                await self._watch(await self._start(profile, mark))
            except (OSError, RetinueError) as error:
                self._last_output = str(error)
            await sweep_in_thread(mark)
        if not self._leaving.is_set():
            if time.monotonic() - born > _STEADY_SECONDS:
                self.backoff.reset()
            self.retry_at = time.monotonic() + self.backoff.next()
            self.problem = self._last_output or "it was killed"

    async def _watch(self, tether: asyncio.subprocess.Process) -> None:
        connection = self._connection
        assert tether.stdin and tether.stdout and connection
        reading = asyncio.create_task(self._log(tether.stdout))
        await until_done_or_set(connection.closed, self._leaving)
        with suppress(ConnectionClosed, RpcError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_PAUSE):
                await connection.call("pause")
                await self._calls.join()  # What is being sent would otherwise be sent again.
        connection.close()
        tether.stdin.close()
        await asyncio.wait([reading], timeout=_SECONDS_TO_EXIT)  # It stays open if the tether was killed.

    async def _log(self, output: asyncio.StreamReader) -> None:
        async for line in output:
            text = self._hidden.hide(line.decode(errors="replace").strip())
            if text and text[0] not in "┌│├└":  # Hermes' banner.
                self._last_output = text[:300]
                log.info("Gateway of %s: %s", self._host, text)
