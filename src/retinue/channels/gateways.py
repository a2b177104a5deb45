"""The gateways that Retinue runs, kept in step with the profiles."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..errors import RetinueError, StorageUnavailable
from ..hermes import gateway
from ..hermes.gateway import Gateway
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile, digest
from ..hermes.rpc import Params, RpcError
from ..hermes.secrets import Secrets
from ..workers.orphans import Marks
from .gateway_process import GatewayProcess

_SECONDS_TO_FINISH_JOBS = 30


class Gateways:
    def __init__(self, home: Home, marks: Marks) -> None:
        self._home, self._marks = home, marks
        self.processes: dict[str, GatewayProcess] = {}  # By the profile that hosts the gateway.
        self.handlers: dict[
            str, Callable[[Params], Awaitable[Params]]
        ] = {}  # By the method that a gateway calls.
        self.listeners: list[Callable[[], object]] = []  # They hear when one ends, or its health changes.

    def host_of(self, profile: Profile) -> str:
        if profile.name != MAIN and Gateway.of(profile):
            return profile.name
        return gateway.host_of(profile, self._home.main)

    def serves(self, profile: Profile) -> bool:
        """Whether Retinue keeps a gateway for the profile's accounts, be that running or about to."""
        return self.host_of(profile) in self.processes

    def serving(self, bot: str) -> GatewayProcess | None:
        """Retinue's own gateway for the bot's accounts, if one runs."""
        process = self.processes.get(bot) or self.processes.get(MAIN)
        return process if process and not process.life.done() else None

    def hide(self, bot: str, text: str) -> str:
        """The text without the bot's tokens, which a platform's error may hold."""
        with suppress(RetinueError):
            return self._home.profile(bot).secrets.hide(text)
        return ""

    async def _on_request(self, method: str, params: Params) -> Params:
        try:
            return await self.handlers[method](params)
        except (RetinueError, StorageUnavailable) as error:
            raise RpcError(4000, str(error)) from None

    def _changed(self, *_: object) -> None:
        for listener in self.listeners:
            listener()

    def start_over(self, host: str) -> None:
        """Hermes gives up on some failures, so asking again must restart it though nothing has changed."""
        if process := self.processes.get(host):
            process.stamp = ""

    def reconcile(self, host: str, bots: list[Profile], everyone: list[Profile], *, wanted: bool) -> None:
        """Start, restart or end the gateway of `host`, which is to serve these bots."""
        process, now = self.processes.get(host), time.monotonic()
        stamp = digest([(profile.name, gateway.startup_stamp(profile)) for profile in bots])
        running = Gateway.of(self._home.profile(host))
        if process and not process.life.done():
            if wanted and stamp == process.stamp:
                process.outdated_since = None
                return
            process.outdated_since = process.outdated_since or now
            is_busy = wanted and running and running.is_busy
            if not is_busy or now - process.outdated_since > _SECONDS_TO_FINISH_JOBS:
                process.leave()
        elif running or not wanted:
            self.processes.pop(host, None)
        elif not process or process.stamp != stamp or now >= process.retry_at:
            hidden = Secrets(value for profile in everyone for value in profile.secrets.values)
            backoff = process.backoff if process and process.stamp == stamp else None
            self.processes[host] = process = GatewayProcess(
                self._home, self._marks, host, stamp, hidden, backoff, self._on_request, self._changed
            )
            process.life.add_done_callback(self._changed)

    async def close(self) -> None:
        for process in self.processes.values():
            process.leave()
        await asyncio.gather(*(process.life for process in self.processes.values()))
