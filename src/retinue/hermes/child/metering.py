"""A gate before every model call that an agent makes in this process, and a meter after it.

What Hermes books for a call is reported as it stands. But it books nothing for its reviews of memory and
skills, for an answer that it discards or for one without usage, so each answer is kept until it is booked.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from . import gate, patches
from .channel import Params
from .usage import Usage, booked, broke_off, estimated, reported

Report = Callable[[str, Params], object]


@dataclass
class _Run:
    """One `run_conversation` of an agent."""

    agent: Any
    unbooked: Usage | None = None


_run = ContextVar[_Run | None]("run", default=None)


def install(admit: Callable[[str], bool], report: Report) -> None:
    """Both are given the Hermes session's id.

    Hermes' side tasks, such as summaries and image descriptions, are metered but pass no gate.
    """

    def report_unbooked() -> None:
        if (run := _run.get()) and (usage := run.unbooked):
            run.unbooked = None
            report(run.agent.session_id, vars(usage.priced(run.agent)))

    def may_call(session_id: str) -> bool:
        report_unbooked()
        return admit(session_id)

    @patches.AGENT_RUN.apply
    def metered_run(stock: Callable[..., Any], agent: Any, *arguments: Any, **options: Any) -> Any:
        token = _run.set(_Run(agent))
        try:
            return stock(agent, *arguments, **options)
        finally:
            report_unbooked()
            _run.reset(token)

    @patches.GATE.apply
    def metered_call(stock: Callable[..., Any], request: Params, *arguments: Any, **call: Any) -> Any:
        if not (run := _run.get()):
            return stock(request, *arguments, **call)
        try:
            response = stock(request, *arguments, **call)
        except Exception as error:
            if isinstance(error, InterruptedError) or broke_off(error):
                run.unbooked = estimated(run.agent, request)  # The provider has read the prompt.
            raise
        run.unbooked = reported(run.agent, response)
        if not run.unbooked:
            report(call["session_id"], vars(estimated(run.agent, request, response).priced(run.agent)))
        return response

    gate.install(may_call)

    @patches.METER.apply
    def book(stock: Callable[..., Any], db: Any, session_id: str, *arguments: Any, **counts: Any) -> Any:
        if usage := booked(counts):
            if run := _run.get():
                run.unbooked = None
            report(session_id, vars(usage))
        return stock(db, session_id, *arguments, **counts)

    @patches.AUXILIARY_METER.apply
    def book_side_task(stock: Callable[..., Any], db: Any, session_id: str, task: str, **counts: Any) -> Any:
        # A review's calls have been reported one by one.
        if task != "background_review" and (usage := booked(counts)):
            report(session_id, vars(usage))
        return stock(db, session_id, task, **counts)

    @patches.CLOSING_SUMMARY.apply
    def summarize(stock: Callable[..., str], agent: Any, messages: list[Params], *arguments: Any) -> str:
        if not may_call(agent.session_id):
            return "The turn reached its limit on steps."
        summary = stock(agent, messages, *arguments)
        report(agent.session_id, vars(estimated(agent, {"messages": messages}, summary).priced(agent)))
        return summary

    @patches.CODEX_TURN.apply
    def gated_turn(stock: Callable[..., Params], agent: Any, **turn: Any) -> Params:
        if may_call(agent.session_id):
            return stock(agent, **turn)
        return {"final_response": "", "messages": turn["messages"], "api_calls": 0, "interrupted": True}
