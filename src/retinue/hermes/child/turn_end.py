"""Ends a turn after a step that only sent messages, so that no model call is made to say "I have asked".

It leaves by the exit that Hermes has for a halted tool loop, which stores a closing assistant message. So the
history stays valid for every provider.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import patches
from .channel import Params

_closings: dict[str, str] = {}  # By the id of each tool call after which its turn need not go on.


@dataclass(frozen=True)
class _Halt:
    """Stands in for the decision of Hermes' tool guardrail."""

    closing: str
    tool_name: str = "message_agent"
    code: str = "sent"

    def to_metadata(self) -> Params:
        return {}


def tool_result(call: str, answer: Params | None) -> str:
    """The server's answer to a tool call, as the model gets it. Its `closing` is for this module."""
    if answer and (closing := answer.pop("closing", None)):
        _closings[call] = closing
    return json.dumps(answer or {"error": "Retinue did not take this call."}, ensure_ascii=False)


def _run_step(stock: Callable[..., Any], agent: Any, message: Any, *arguments: Any, **options: Any) -> Any:
    result = stock(agent, message, *arguments, **options)
    closings = [_closings.pop(call.id, "") for call in message.tool_calls]
    if closings and all(closings) and not agent.is_interrupted:
        agent._tool_guardrail_halt_decision = _Halt(closings[0])
    return result


def _closing_message(stock: Callable[..., str], agent: Any, decision: object) -> str:
    return decision.closing if isinstance(decision, _Halt) else stock(agent, decision)


def install() -> None:
    # Hermes' own words for a halt would tell the model that the tool had failed.
    if not patches.HALT_MESSAGE.is_missing():
        patches.HALT_MESSAGE.apply(_closing_message)
        patches.TOOL_STEP.apply(_run_step)
