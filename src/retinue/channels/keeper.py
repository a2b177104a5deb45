"""Keeps one Hermes gateway running."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import Callable

from ..errors import RetinueError
from ..hermes import admin, launch
from ..hermes.secrets import Secrets
from ..turns.core import Core
from ..workers.orphans import MARK, sweep

log = logging.getLogger(__name__)
_LONGEST_PAUSE = 300
_STEADY_SECONDS = 120
_SECONDS_TO_EXIT = 12


class Keeper:
    """One life of a gateway. `failures` counts the short lives before it."""

    def __init__(
        self, core: Core, host: str, stamp: str, hidden: Secrets, failures: int, on_end: Callable[[], None]
    ) -> None:
        self._core, self._host, self._hidden = core, host, hidden
        self.stamp = stamp
        self.failures = failures
        self.problem = ""  # Why it ended, if we did not end it.
        self.retry_at = 0.0
        self.outdated_since: float | None = None
        self._leaving = asyncio.Event()
        self._last_words = ""
        self.life = asyncio.create_task(self._live())
        self.life.add_done_callback(lambda _: on_end())

    def leave(self) -> None:
        self._leaving.set()

    async def _live(self) -> None:
        home, mark, born = self._core.profile(self._host).home, secrets.token_hex(8), time.monotonic()
        self._core.db.insert("workers", {"mark": mark})
        try:
            admin.refuse_newer(self._core.profile(self._host), self._core.hermes)
            await self._watch(
                await asyncio.create_subprocess_exec(
                    *launch.command("gateway_tether"),
                    env=launch.environment(home) | {MARK: mark, "PYTHONUNBUFFERED": "1"},
                    cwd=home,
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.STDOUT,
                    limit=1 << 24,
                    start_new_session=True,
                )
            )
        except (OSError, RetinueError) as error:
            self._last_words = str(error)
        await asyncio.to_thread(sweep, [mark])
        self._core.db.run("DELETE FROM workers WHERE mark = ?", mark)
        if not self._leaving.is_set():
            self.failures = 1 if time.monotonic() - born > _STEADY_SECONDS else self.failures + 1
            self.retry_at = time.monotonic() + min(4 ** (self.failures - 1), _LONGEST_PAUSE)
            self.problem = self._last_words or "it was killed"

    async def _watch(self, tether: asyncio.subprocess.Process) -> None:
        assert tether.stdin and tether.stdout
        reading = asyncio.create_task(self._log(tether.stdout))
        leaving = asyncio.create_task(self._leaving.wait())
        await asyncio.wait([reading, leaving], return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        tether.stdin.close()
        await asyncio.wait([reading], timeout=_SECONDS_TO_EXIT)  # It stays open if the tether was killed.

    async def _log(self, output: asyncio.StreamReader) -> None:
        async for line in output:
            text = self._hidden.hide(line.decode(errors="replace").strip())
            if text and text[0] not in "┌│├└":  # Hermes' banner.
                self._last_words = text[:300]
                log.info("Gateway of %s: %s", self._host, text)
