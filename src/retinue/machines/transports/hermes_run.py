"""A Hermes run's status and events, as reports."""

from __future__ import annotations

import secrets
from collections.abc import Iterator

from ...hermes.documents import dig
from ...hermes.rpc import Params
from ...turns.failures import explain
from ...turns.turn import is_silence
from ..protocol import Approval, Ask, Progress, Report, Spent, State, Step

_STATES: dict[str, State] = {
    "queued": "queued",
    "waiting_for_approval": "waiting",
    "completed": "done",
    "failed": "failed",
    "cancelled": "stopped",
    "interrupted": "interrupted",
}
_UNBOUND = "unbound-"


class HermesRun:
    def __init__(self, bot: str, id: str) -> None:
        self._bot, self._id = bot, id
        self._asks: list[Ask] = []
        self._tools: list[str] = []

    @staticmethod
    def binding(ask: str) -> Params:
        """What ties an answer to its command, where Hermes has given that an id."""
        return {} if ask.startswith(_UNBOUND) else {"request_id": ask}

    def _ask(self, request: Params) -> Ask:
        # Without an id Hermes settles its oldest command, so with two waiting a yes could hit the wrong one.
        doubtful = not request.get("request_id") and self._asks
        approval = Approval(
            command=request.get("command") or "",
            description=request.get("description") or "",
            choices=["deny"] if doubtful else request.get("choices") or ["once", "deny"],
        )
        id = request.get("request_id") or _UNBOUND + secrets.token_hex(4)
        return Ask(id=id, turn=self._id, data=approval)

    def report(self, status: Params) -> Report:
        output = str(status.get("output") or "")
        state = _STATES.get(status["status"], "running")
        step = Step(id=self._id, state=state, reply="" if state != "done" or is_silence(output) else output)
        asks = [self._ask(status["approval"])] if step.state == "waiting" and status.get("approval") else []
        if step.state == "failed":
            said = " ".join(str(status.get("error")).split())[:300]
            step.reason, step.detail = (
                explain(self._bot, "", said)[0],
                f"Hermes could not finish the turn. ({said})",
            )
        elif step.state == "interrupted":
            step.reason, step.detail = (
                "interrupted",
                "The turn was cut off, and may have done part of its work.",
            )
        elif step.state == "waiting":
            step.reason, step.detail = "approval", "Waiting for an approval."
        tokens = dig(status, "usage", "total_tokens")
        spent = [Spent(seq=1, turn=self._id, tokens=tokens)] if tokens else []
        return Report(turns=[step], asks=asks, spent=spent)

    def event(self, event: Params) -> Iterator[Report | Progress]:
        name = event.get("event")
        if name == "approval.request":
            self._asks = [self._ask(event)]
            yield self.report({"status": "waiting_for_approval"}).model_copy(update={"asks": self._asks})
        elif name in ("approval.responded", "tool.completed", "message.delta") and self._asks:
            self._asks = []
            yield self.report({"status": "running"})
        if name == "message.delta":
            yield Progress(type="message.delta", payload={"text": event["delta"]})
        elif name == "tool.started":
            self._tools.append(id := secrets.token_hex(4))
            tool = {"tool_id": id, "name": str(event["tool"]), "context": str(event.get("preview") or "")}
            yield Progress(type="tool.start", payload=tool)
        elif name == "tool.completed" and self._tools:
            yield Progress(type="tool.complete", payload={"tool_id": self._tools.pop(0)})
