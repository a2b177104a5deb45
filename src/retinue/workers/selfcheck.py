"""Readying a fork server, and checking that its workers send the model what a stock backend sends."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Collection
from pathlib import Path

from .. import scratch
from ..hermes.backend import Backend, Exchange, Prompt, Status
from ..hermes.rpc import ConnectionClosed, Params, RpcError
from .forkserver import ForkServer

log = logging.getLogger(__name__)
_CHAT = "Rehearsal"
# Lines of the system prompt, as JSON has them: the date, and a probe that times out on a busy machine.
# A message ends with its time.
_VARIES = re.compile(
    rb'(\\n)*(Conversation started|This prompt was written on|Python toolchain):.*?(?=\\n|")'
    rb"|\[\w+ [\d-]{10} \d\d:\d\d \S+\]"
)


class SelfCheckFailed(Exception):
    """The fork server must not be used. The message says why."""


class _SilentListener:
    def event(self, type: str, payload: Params) -> None:
        pass

    async def request(self, method: str, params: Params) -> Params:
        return {}


async def prepare(server: ForkServer, environment: dict[str, str], libraries: Collection[str]) -> None:
    """Until it has loaded anything, the fork server's workers are stock backends. The first is the model."""
    # Not in the Hermes home, where a rehearsal would share the person's logins.
    with scratch.folder(Path(environment.get("TMPDIR", "/tmp"))) as name:
        folder = Path(name)
        stock = await _rehearse(server, environment, folder, noted=True)
        if problem := await server.load(folder, libraries):
            raise SelfCheckFailed(problem)
        if (forked := await _rehearse(server, environment, folder)) != stock:
            pieces = [set(request.replace(b"\\n", b",").split(b",")) for request in (stock, forked)]
            log.warning("Only in one of the two requests: %.2000r", pieces[0] ^ pieces[1])
            raise SelfCheckFailed("a forked worker sends the model a different request than a stock one")


async def _rehearse(
    server: ForkServer, environment: dict[str, str], folder: Path, *, noted: bool = False
) -> bytes:
    """Run one turn in an empty home. Returns its model request."""
    fork = await server.fork(environment, folder, "worker", rehearsal=str(folder))
    errors = asyncio.create_task(fork.stderr.read())
    backend = Backend(fork.stdout, fork.stdin, lambda _: Exchange(_SilentListener()))
    try:
        if fallback_reason := (await fork.verdict()).get("fallback_reason"):
            raise SelfCheckFailed(f"even for an empty profile, {fallback_reason}")
        await backend.open(_CHAT, _CHAT, None, refresh=False, unanswered=False)
        exchange = Exchange(_SilentListener())
        await backend.submit(_CHAT, Prompt("Hello", trusted=True, supervised=False), exchange)
        outcome = await exchange.outcome
        if outcome.status is not Status.COMPLETE:
            raise RpcError(0, outcome.text)
        await backend.ends_unanswered(_CHAT)  # This waits for the turn's last steps.
        if noted:
            await backend.call("retinue.notes")
    except (ConnectionClosed, RpcError) as error:
        fork.kill()
        log.warning("The rehearsal failed: %r\n%s", error, (await errors).decode(errors="replace"))
        raise SelfCheckFailed("Hermes did not complete a trial turn") from None
    finally:
        fork.kill()
        await asyncio.wait([errors, backend.connection.closed], timeout=1)
    return _VARIES.sub(b"", (folder / "request").read_bytes())
