"""A call into Hermes that asks questions back, and whose process ends with the caller's."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from ..errors import HermesError
from . import launch
from .profiles import Profile
from .rpc import LINE_LIMIT, Gone, Params

Answer = Callable[[str, Params], Awaitable[object]]


async def converse(
    profile: Profile, function: str, arguments: Params, answer: Answer, marks: dict[str, str]
) -> Any:
    """Run `module.function` of `child/`. `marks` join its environment. Cancelling kills it."""
    profile.workspace.mkdir(exist_ok=True)
    process = await asyncio.create_subprocess_exec(
        *launch.command("routine_link"),
        env=launch.environment(profile.home) | marks,
        cwd=profile.workspace,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=LINE_LIMIT,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    reply: object = {"function": function, "arguments": arguments}
    try:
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
