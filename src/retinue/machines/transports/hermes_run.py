"""A Hermes run's status and events, as reports."""

from __future__ import annotations

import secrets
from collections.abc import Iterator

from ...hermes.documents import dig
from ...hermes.model_calls import ModelFailure
from ...hermes.rpc import Params
from ...text import one_line
from ...turns.failures import ending_for
from ...turns.silence import spoken
from ...turns.states import Reason, State
from ..protocol import Approval, AskReport, LiveEvent, Report, Spent, TurnReport

_STATES: dict[str, State] = {
    "queued": State.QUEUED,
    "waiting_for_approval": State.WAITING,
    "completed": State.DONE,
    "failed": State.FAILED,
    "cancelled": State.STOPPED,
    "interrupted": State.INTERRUPTED,
}
_UNBOUND = "unbound-"


class HermesRun:
    def __init__(self, bot: str, id: str) -> None:
        self._bot, self._id = bot, id
        self._asks: list[AskReport] = []
        self._tools: list[str] = []

    @staticmethod
    def binding(ask: str) -> Params:
        """What ties an answer to its command, where Hermes has given that an id."""
        return {} if ask.startswith(_UNBOUND) else {"request_id": ask}

    def _ask(self, request: Params) -> AskReport:
        # Without an id Hermes settles its oldest command, so with two waiting a yes could hit the wrong one.
        is_ambiguous = not request.get("request_id") and self._asks
        approval = Approval(
            command=request.get("command") or "",
            description=request.get("description") or "",
            choices=["deny"] if is_ambiguous else request.get("choices") or ["once", "deny"],
        )
        id = request.get("request_id") or _UNBOUND + secrets.token_hex(4)
        return AskReport(id=id, turn=self._id, data=approval)

    def report(self, status: Params) -> Report:
        output = str(status.get("output") or "")
        state = _STATES.get(status["status"], State.RUNNING)
        turn = TurnReport(id=self._id, state=state, reply=spoken(output) if state is State.DONE else "")
        asks = (
            [self._ask(status["approval"])] if turn.state is State.WAITING and status.get("approval") else []
        )
        if turn.state is State.FAILED:
            said = one_line(str(status.get("error")))[:300]
            turn.reason, turn.detail = (
                ending_for(ModelFailure(said)).reason,
                f"Hermes could not finish the turn. ({said})",
            )
        elif turn.state is State.INTERRUPTED:
            turn.reason, turn.detail = (
                Reason.INTERRUPTED,
                "The turn was cut off, and may have done part of its work.",
            )
        elif turn.state is State.WAITING:
            turn.reason, turn.detail = Reason.APPROVAL, "Waiting for an approval."
        tokens = dig(status, "usage", "total_tokens")
        spent = [Spent(seq=1, turn=self._id, tokens=tokens)] if tokens else []
        return Report(turns=[turn], asks=asks, spent=spent)

    def event(self, event: Params) -> Iterator[Report | LiveEvent]:
        name = event.get("event")
        if name == "approval.request":
            self._asks = [self._ask(event)]
            yield self.report({"status": "waiting_for_approval"}).model_copy(update={"asks": self._asks})
        elif name in ("approval.responded", "tool.completed", "message.delta") and self._asks:
            self._asks = []
            yield self.report({"status": "running"})
        if name == "message.delta":
            yield LiveEvent(type="message.delta", payload={"text": event["delta"]})
        elif name == "tool.started":
            self._tools.append(id := secrets.token_hex(4))
            tool = {"tool_id": id, "name": str(event["tool"]), "context": str(event.get("preview") or "")}
            yield LiveEvent(type="tool.start", payload=tool)
        elif name == "tool.completed" and self._tools:
            yield LiveEvent(type="tool.complete", payload={"tool_id": self._tools.pop(0)})
