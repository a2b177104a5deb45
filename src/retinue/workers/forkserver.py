"""One fork server process, and the workers that it forks."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import signal
import socket
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from ..hermes import launch
from ..hermes.rpc import LINE_LIMIT, ConnectionClosed
from .orphans import MARK

log = logging.getLogger(__name__)


async def _reader(descriptor: int) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(LINE_LIMIT)
    protocol = asyncio.StreamReaderProtocol(reader)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, os.fdopen(descriptor, "rb", 0))
    return reader


async def _writer(descriptor: int) -> asyncio.StreamWriter:
    loop, protocol = asyncio.get_running_loop(), asyncio.StreamReaderProtocol(asyncio.StreamReader())
    transport, _ = await loop.connect_write_pipe(lambda: protocol, os.fdopen(descriptor, "wb", 0))
    return asyncio.StreamWriter(transport, protocol, None, loop)


async def _answer(answers: asyncio.StreamReader) -> dict[str, Any]:
    return dict(json.loads(await answers.readline() or "{}"))


class Fork:
    """A forked worker, with what we use of an asyncio subprocess."""

    pid: int
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def __init__(self, pid: int, answers: asyncio.StreamReader) -> None:
        self.pid, self._answers = pid, answers
        self._process: psutil.Process | None = None
        with suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(pid)  # It is not our child, and this notices a reused id.

    async def verdict(self) -> dict[str, Any]:
        """Empty, unless the worker found a `fallback_reason` and replaced itself with a stock one."""
        return await _answer(self._answers)

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            if self._process:
                self._process.send_signal(number)


class ForkServer:
    """Its calls raise `ConnectionClosed` once it has died, or has left because it is outdated or unfit."""

    def __init__(self, process: asyncio.subprocess.Process, requests: socket.socket) -> None:
        self.process, self._requests = process, requests
        self.ended = asyncio.create_task(self._log())

    @classmethod
    async def start(cls, environment: dict[str, str]) -> Self:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.setblocking(False)
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *launch.command("forkserver"),
                env=environment,
                cwd="/",
                stdin=theirs.fileno(),
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
        return cls(process, ours)

    async def _log(self) -> None:
        assert self.process.stdout
        async for line in self.process.stdout:
            log.info("Fork server: %s", line.decode(errors="replace").rstrip())
        await self.process.wait()

    async def end(self) -> None:
        """Its workers live on."""
        self._requests.close()
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.ended

    async def _ask(
        self, request: dict[str, Any], *streams: int
    ) -> tuple[dict[str, Any], asyncio.StreamReader]:
        """The first answer, and the pipe that it came from. `streams` are handed over."""
        ours, theirs = os.pipe()
        with suppress(OSError):  # Then nobody holds the pipe, and it ends with no answer.
            socket.send_fds(self._requests, [json.dumps(request).encode()], [theirs, *streams])
        for descriptor in (theirs, *streams):
            os.close(descriptor)
        answers = await _reader(ours)
        if not (answer := await _answer(answers)):
            raise ConnectionClosed
        return answer, answers

    async def load(self, rehearsal: Path, libraries: Collection[str]) -> str | None:
        """Have it load these, and what that rehearsal used. Returns what makes it unfit, if anything."""
        answer, _ = await self._ask({"load": str(rehearsal), "libraries": list(libraries)})
        return answer["problem"] and str(answer["problem"])

    async def fork(self, environment: dict[str, str], cwd: Path, script: str, **more: object) -> Fork:
        stock = launch.command(script)
        request = {"env": environment, "cwd": str(cwd), "mark": MARK, "script": script, "stock": stock}
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        streams = await _writer(stdin[1]), await _reader(stdout[0]), await _reader(stderr[0])
        try:
            answer, answers = await self._ask(request | more, stdin[0], stdout[1], stderr[1])
        except BaseException:
            streams[0].close()  # A worker that comes after all ends at once.
            raise
        fork = Fork(answer["pid"], answers)
        fork.stdin, fork.stdout, fork.stderr = streams
        return fork
