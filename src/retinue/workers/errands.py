"""A call into Hermes that asks questions back, and whose process ends with the caller's."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from ..errors import HermesError
from ..hermes.profiles import Profile
from ..hermes.rpc import Gone, Params
from .starter import Starter, start_stock

Answer = Callable[[str, Params], Awaitable[object]]


async def _discard(errors: asyncio.StreamReader) -> None:
    while await errors.read(1 << 16):
        pass


async def converse(
    starter: Starter | None, profile: Profile, function: str, arguments: Params, answer: Answer, mark: str
) -> Any:
    """Run `module.function` of `hermes/child/`. Only the server has a starter. Cancelling kills it."""
    profile.workspace.mkdir(exist_ok=True)
    process = await (starter.start if starter else start_stock)(profile, mark, "routine_link")
    assert process.stdin and process.stdout and process.stderr
    discarding = asyncio.create_task(_discard(process.stderr))
    reply: object = {"function": function, "arguments": arguments}
    try:
        if starter:
            await starter.kind(profile, process)
        while True:
            process.stdin.write(json.dumps(reply).encode() + b"\n")
            if not (line := await process.stdout.readline()).endswith(b"\n"):
                raise Gone
            message = json.loads(line)
            if message["method"] == "return":
                return message["params"]["result"]
            if message["method"] == "raise":
                raise HermesError(f"Hermes reports: {profile.secrets.hide(message['params']['error'])}")
            reply = await answer(message["method"], message["params"])
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        process.stdin.close()
        discarding.cancel()
