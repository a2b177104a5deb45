"""Scripted turns on the installed Hermes, in a scratch home, with a record of all that they did."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .. import scratch
from ..scripted.home import ENVIRONMENT, offline_config, write_offline_home
from ..scripted.model import Reply, Request, Script, ScriptedModel
from . import admin, launch
from .backend import Backend, Exchange, Prompt
from .model_calls import CallUsage
from .profiles import MAIN, META, Profile
from .rpc import Params, RpcError

log = logging.getLogger(__name__)
_CHAT = "Bot Chat"  # The only session to which Hermes gives a `message_agent` of its own.
LAST_WORDS = "That is all."


@dataclass
class Observation:
    """Plays the server's part in one turn, and notes what reached it."""

    admitting: int = 100  # How many model calls it admits.
    answers: Mapping[str, Params] = field(default_factory=dict)  # By method.
    asked: dict[str, Params] = field(default_factory=dict)
    admissions: int = 0  # How many it was asked for.
    tokens: int = 0
    requests: list[Request] = field(default_factory=list)
    reply: str = ""

    @property
    def tool_result(self) -> str:
        return (self.requests[-1].tool_result or "") if self.requests else ""

    def event(self, type: str, payload: Params) -> None:
        if type == "retinue.spent":
            self.tokens += CallUsage(**payload).tokens

    async def request(self, method: str, params: Params) -> Params:
        self.asked[method] = params
        if method == "spent":
            self.event("retinue.spent", params)
        elif method in ("admit", "retinue.admit"):
            self.admissions += 1
            if self.admissions > self.admitting:
                raise RpcError(4030, "The request is over its budget.")
        elif method == "result":
            self.reply = params["said"][-1]
        elif method == "clarify":
            return {"answers": {one["qid"]: self.answers[method]["answer"] for one in params["questions"]}}
        return self.answers.get(method, {})


def calling(name: str, **arguments: object) -> Script:
    """A model that calls one tool, and then ends its turn."""
    return lambda request: Reply(calls=[(name, arguments)]) if request.tool_result is None else LAST_WORDS


class Trial:
    def __init__(self, root: Path, folder: Path, model: ScriptedModel) -> None:
        self._root, self._model = root, model
        self._profile = Profile(folder / "hermes", MAIN)
        # An untrusted turn must ask even so.
        write_offline_home(self._profile.home, offline_config(model.url) | {"approvals": {"mode": "off"}})
        (self._profile.home / META).write_text("ui_meta:\n  hermes-bots:\n    title: Trial\n")
        self.workspace = self._profile.workspace
        self.workspace.mkdir()
        self._environment = launch.environment(root) | ENVIRONMENT | {"TMPDIR": str(folder)}
        for name in ("HERMES_WRITE_SAFE_ROOT", launch.HOLDS_INSTALLS):
            self._environment.pop(name, None)

    async def _start(self, script: str) -> asyncio.subprocess.Process:
        return await launch.start("trial", self._environment | {"RETINUE_TRIAL": script}, self.workspace)

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[Backend]:
        process = await self._start("worker")
        assert process.stdin and process.stdout and process.stderr
        errors = asyncio.create_task(process.stderr.read())
        backend = Backend(
            process.stdout, process.stdin, lambda _: Exchange(Observation()), lambda: self._profile
        )
        try:
            yield backend
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await asyncio.wait([errors, backend.connection.closed], timeout=1)
            if errors.done() and (written := errors.result().decode(errors="replace").strip()):
                log.info("Hermes wrote during the conformance check: %s", written)
            errors.cancel()
            backend.connection.close()

    async def turn(self, backend: Backend, prompt: Prompt, script: Script, seen: Observation) -> Observation:
        if not backend.is_open(_CHAT):
            await backend.open(_CHAT, _CHAT, None, refresh=False, unanswered=False)
        self._model.script, self._model.requests = script, seen.requests
        await backend.submit(_CHAT, prompt, exchange := Exchange(seen))
        seen.reply = (await exchange.outcome).text
        await backend.ends_unanswered(_CHAT)  # This waits for the turn's last steps.
        return seen

    async def routine(self, script: Script, seen: Observation) -> Observation:
        self._model.script, self._model.requests = script, seen.requests
        process = await self._start("call")
        await admin.call_in(process, "trial.routine", {}, seen.request)
        await process.wait()
        return seen


@contextmanager
def staged(root: Path) -> Iterator[Trial]:
    """Not in the Hermes home, where a trial would share the person's logins."""
    temporary = Path(launch.environment(root).get("TMPDIR", "/tmp"))
    with scratch.folder(temporary) as folder, ScriptedModel(lambda _: LAST_WORDS) as model:
        yield Trial(root, Path(folder), model)
