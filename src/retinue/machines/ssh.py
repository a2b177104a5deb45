"""A tunnel through the person's own `ssh`, so that its config, keys and known hosts apply."""

from __future__ import annotations

import asyncio
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

from .. import scratch
from .errors import NotDelivered

_OPTIONS = (
    "BatchMode=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ServerAliveInterval=15",
    "RemoteCommand=none",
)
_READY = b"retinue-tunnel"
_SECONDS_TO_OPEN = 20


class Tunnel:
    """Our end is a socket in a private folder. The far end reads our pipe, so it ends when we do."""

    def __init__(self, host: str, target: str) -> None:
        self._host, self._target = host, target
        self._folder = scratch.folder()
        self.socket = Path(self._folder.name) / "ssh"
        self._process: Process | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        async with self._opening:
            if self._process and self._process.returncode is None:
                return
            try:
                async with asyncio.timeout(_SECONDS_TO_OPEN):
                    await self._start()
            except OSError as error:
                cause = error.strerror or "no answer"
                raise NotDelivered(f"ssh failed ({cause}). Check that `ssh {self._host}` works.") from None

    async def _start(self) -> None:
        self.socket.unlink(missing_ok=True)
        options = [f"-o{option}" for option in _OPTIONS]
        arguments = ["-T", *options, "-L", f"{self.socket}:{self._target}", "--", self._host]
        # A file, since ssh reports each refused connection and would fill a pipe.
        log = self.socket.with_name("log")
        with log.open("wb") as errors:
            process = await asyncio.create_subprocess_exec(
                "ssh", *arguments, f"echo {_READY.decode()}; cat", stdin=PIPE, stdout=PIPE, stderr=errors
            )
        try:
            assert process.stdout
            async for line in process.stdout:
                if _READY in line:
                    self._process = process
                    return
        finally:
            if process is not self._process:
                await _end(process)
        said = log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        raise NotDelivered(f"ssh failed ({said}). Check that `ssh {self._host}` works and asks nothing.")

    async def close(self) -> None:
        if self._process:
            await _end(self._process)
        self._folder.cleanup()


async def _end(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()
