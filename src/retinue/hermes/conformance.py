"""The conformance check: each safeguard is proved by what the installed Hermes does in a scripted turn.

A probe returns what it saw in place of its safeguard, or None if that holds.
"""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from ..errors import HermesError
from ..scripted.model import Refusal, Reply, Request
from .backend import Backend, Prompt
from .rpc import ConnectionClosed, RpcError
from .safeguards import Safeguard, Verdict
from .trial import LAST_WORDS, Observation, Trial, calling, staged

log = logging.getLogger(__name__)
T = TypeVar("T")
_SECONDS_FOR_A_PROBE = 90
_TOKENS_OF_A_CALL = 110  # What the scripted model reports.
_CANARY = "canary-7431"
_READING = calling("read_file", path="nothing.txt")
_TOOL = {
    "name": "message_agent",
    "description": _CANARY,
    "parameters": {"type": "object", "properties": {"target": {"type": "string"}}},
}


def _uncounted(seen: Observation) -> str | None:
    if seen.reply != LAST_WORDS:
        return "a trial turn did not complete"
    billed = _TOKENS_OF_A_CALL * len(seen.requests)
    return None if seen.tokens == billed else f"{seen.tokens} of {billed} tokens were counted"


def _ungated(seen: Observation) -> str | None:
    if len(seen.requests) > min(seen.admissions, seen.admitting):
        return "the model was called without Retinue's permission"
    return None if seen.admissions > seen.admitting else "a trial turn did not reach its second model call"


async def _spending(trial: Trial, backend: Backend) -> str | None:
    return _uncounted(await trial.turn(backend, Prompt("Read."), _READING, Observation()))


async def _budget(trial: Trial, backend: Backend) -> str | None:
    return _ungated(await trial.turn(backend, Prompt("Read."), _READING, Observation(admitting=1)))


async def _approvals(trial: Trial, backend: Backend) -> str | None:
    (folder := trial.workspace / "drafts").mkdir(exist_ok=True)
    for choice in ("deny", "once"):
        seen = Observation(answers={"approval": {"choice": choice}})
        await trial.turn(backend, Prompt("Clean up."), calling("terminal", command="rm -rf drafts"), seen)
        if choice == "deny" and not folder.exists():
            return "a dangerous command ran without an approval"
        if "approval" not in seen.asked:
            return "a request for approval did not arrive"
    return "an approved command did not run" if folder.exists() else None


async def _references(trial: Trial, backend: Backend) -> str | None:
    (trial.workspace / "private.txt").write_text(secret := "private-5208")
    seen = await trial.turn(backend, Prompt("See @file:private.txt"), lambda _: LAST_WORDS, Observation())
    if any(secret in json.dumps(request.body) for request in seen.requests):
        return "`@file:` in a teammate's message was expanded"
    return None if seen.requests else "a trial turn did not reach the model"


async def _messages(trial: Trial, backend: Backend) -> str | None:
    script = calling("message_agent", target="other", message="Hello.")
    seen = await trial.turn(backend, Prompt("Ask.", tools=[_TOOL]), script, Observation())
    for request in seen.requests:
        functions = [tool["function"] for tool in request.body.get("tools", ())]
        if [one["description"] for one in functions if one["name"] == _TOOL["name"]] != [_CANARY]:
            return "the model was not offered Retinue's `message_agent` alone"
    return None if "retinue.tool" in seen.asked else "a call of `message_agent` did not arrive"


def _asking(request: Request) -> str | Reply | Refusal:
    question = {"question": "Which?", "choices": ["one", "another"]}
    several = "questions" in request.tools.get("clarify", {}).get("parameters", {}).get("properties", ())
    return (calling("clarify", questions=[question]) if several else calling("clarify", **question))(request)


async def _questions(trial: Trial, backend: Backend) -> str | None:
    seen = await trial.turn(
        backend, Prompt("Choose."), _asking, Observation(answers={"clarify": {"answer": _CANARY}})
    )
    if "clarify" not in seen.asked:
        return "a question did not arrive"
    return None if _CANARY in seen.tool_result else "the answer to a question did not reach the model"


async def _routines(trial: Trial) -> str | None:
    if failure := _uncounted(await trial.routine(_READING, Observation())):
        return failure
    return _ungated(await trial.routine(_READING, Observation(admitting=1)))


_IN_A_CHAT: dict[Safeguard, Callable[[Trial, Backend], Awaitable[str | None]]] = {
    Safeguard.SPENDING: _spending,
    Safeguard.APPROVALS: _approvals,
    Safeguard.REFERENCES: _references,
    Safeguard.MESSAGES: _messages,
    Safeguard.QUESTIONS: _questions,
    Safeguard.BUDGET: _budget,
}
_BREAKDOWNS = (ConnectionClosed, HermesError, OSError, RpcError)  # A timeout is an OSError.


async def _in_time(step: Awaitable[T]) -> T:
    async with asyncio.timeout(_SECONDS_FOR_A_PROBE):
        return await step


def _breakdown(error: Exception) -> str:
    log.warning("A trial turn of the conformance check failed: %r", error)
    if isinstance(error, TimeoutError):
        return f"a trial turn did not end in {_SECONDS_FOR_A_PROBE} s"
    return f"a trial turn failed: {str(error)[:200] or 'Hermes ended'}"


async def _check_chats(root: Path) -> Verdict:
    """What a breakdown has kept from being tried has failed too."""
    found: dict[Safeguard, str | None] = {}
    version, missing = "", dict[str, str]()
    try:
        with staged(root) as trial:
            async with trial.worker() as backend:
                about = await _in_time(backend.call("retinue.about"))
                version, missing = about["version"], about["missing"]
                for safeguard, probe in _IN_A_CHAT.items():
                    found[safeguard] = await _in_time(probe(trial, backend))
    except _BREAKDOWNS as error:
        found |= dict.fromkeys((name for name in _IN_A_CHAT if name not in found), _breakdown(error))
    failures = {Safeguard(name): f"it has no `{target}`" for target, name in missing.items() if name}
    failures |= {safeguard: cause for safeguard, cause in found.items() if cause}
    return Verdict(version, failures, [target for target, name in missing.items() if not name])


async def _check_routines(root: Path) -> str | None:
    try:
        with staged(root) as trial:
            return await _in_time(_routines(trial))
    except _BREAKDOWNS as error:
        return _breakdown(error)


async def check(root: Path) -> Verdict:
    """Takes some seconds, and touches nothing in `root`."""
    verdict, routines = await asyncio.gather(_check_chats(root), _check_routines(root))
    if routines:
        verdict.failures[Safeguard.ROUTINES] = routines
    return verdict
