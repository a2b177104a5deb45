"""A Hermes gateway that Retinue has started."""

from __future__ import annotations

import asyncio
import logging
import time

from ..errors import RetinueError
from ..hermes import gateway, launch
from ..hermes.home import Home
from ..hermes.secrets import Secrets
from ..waiting import Backoff, until_done_or_set
from ..workers.orphans import MARK, Marks, sweep_in_thread

log = logging.getLogger(__name__)
_STEADY_SECONDS = 120
_SECONDS_TO_EXIT = 12


class GatewayProcess:
    """One life of a gateway. `backoff` carries on from the short lives before it, if there were any."""

    def __init__(
        self, home: Home, marks: Marks, host: str, stamp: str, hidden: Secrets, backoff: Backoff | None
    ) -> None:
        self._home, self._marks, self._host, self._hidden = home, marks, host, hidden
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

    async def _live(self) -> None:
        profile, born = self._home.profile(self._host), time.monotonic()
        async with self._marks.recorded() as mark:
            try:
                self._home.refuse_newer(profile)
                ours = gateway.environment(profile) | {MARK: mark, "PYTHONUNBUFFERED": "1"}
                await self._watch(
                    await asyncio.create_subprocess_exec(
                        *launch.command("gateway_tether"),
                        env=launch.environment(profile.home) | ours,
                        cwd=profile.home,
                        stdin=asyncio.subprocess.PIPE,
                        stdout=asyncio.subprocess.PIPE,
                        stderr=asyncio.subprocess.STDOUT,
                        limit=1 << 24,
                        start_new_session=True,
                    )
                )
            except (OSError, RetinueError) as error:
                self._last_output = str(error)
            await sweep_in_thread(mark)
        if not self._leaving.is_set():
            if time.monotonic() - born > _STEADY_SECONDS:
                self.backoff.reset()
            self.retry_at = time.monotonic() + self.backoff.next()
            self.problem = self._last_output or "it was killed"

    async def _watch(self, tether: asyncio.subprocess.Process) -> None:
        assert tether.stdin and tether.stdout
        reading = asyncio.create_task(self._log(tether.stdout))
        await until_done_or_set(reading, self._leaving)
        tether.stdin.close()
        await asyncio.wait([reading], timeout=_SECONDS_TO_EXIT)  # It stays open if the tether was killed.

    async def _log(self, output: asyncio.StreamReader) -> None:
        async for line in output:
            text = self._hidden.hide(line.decode(errors="replace").strip())
            if text and text[0] not in "┌│├└":  # Hermes' banner.
                self._last_output = text[:300]
                log.info("Gateway of %s: %s", self._host, text)
