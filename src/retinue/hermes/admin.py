"""Calls into Hermes outside a chat, each in a short-lived process that belongs to one profile."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from .. import scratch
from ..errors import HermesError
from ..text import one_line
from . import launch
from .rpc import Connection, ConnectionClosed, Params, RpcError

RequestHandler = Callable[[str, Params], Awaitable[Params]]


class Process(Protocol):
    """What we use of a subprocess, whether it was started or forked."""

    @property
    def pid(self) -> int: ...
    @property
    def stdin(self) -> asyncio.StreamWriter | None: ...
    @property
    def stdout(self) -> asyncio.StreamReader | None: ...
    @property
    def stderr(self) -> asyncio.StreamReader | None: ...
    def terminate(self) -> None: ...
    def kill(self) -> None: ...


async def _refuse(method: str, params: Params) -> Params:
    raise RpcError(-32601, f"Nothing here answers {method}.")


async def _discard(errors: asyncio.StreamReader) -> None:
    while await errors.read(1 << 16):
        pass


async def call_in(
    process: Process,
    function: str,
    arguments: Params,
    on_request: RequestHandler | None = None,
    home: str = "",
) -> Any:
    """Have a process of the script `call` run `module.function` of `child/`, and end the process.

    Raises `ConnectionClosed` if the process dies or freezes.
    """
    assert process.stdin and process.stdout and process.stderr
    connection = Connection(process.stdout, process.stdin, lambda _: None, on_request or _refuse)
    discarding = asyncio.create_task(_discard(process.stderr))
    try:
        return (await connection.call("call", function=function, arguments=arguments, home=home))["value"]
    except RpcError as error:
        raise HermesError(one_line(f"Hermes reports: {error}")) from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        connection.close()
        discarding.cancel()


async def call(
    home: Path, function: str, *, timeout: float = 180, move_to: str = "", **arguments: Any
) -> Any:
    """Run `module.function` of `child/` with `home` as the Hermes home."""
    process = await launch.start("call", launch.environment(home), Path(move_to or home))
    try:
        async with asyncio.timeout(timeout):
            return await call_in(process, function, arguments, home=move_to)
    except TimeoutError:
        raise HermesError(f"Hermes did not answer in {timeout:.0f} s. Run `retinue doctor`.") from None
    except ConnectionClosed:
        raise HermesError(f"Hermes ended with code {await process.wait()}. Run `hermes doctor`.") from None


async def call_in_empty_home(root: Path, function: str, **arguments: Any) -> Any:
    """The process starts in `root`, which under Hermes' own installer leads to the packages."""
    with scratch.folder() as empty:
        return await call(root, function, move_to=empty, **arguments)
