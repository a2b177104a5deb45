"""Adds the person's waiting messages to a running turn, after each of its steps.

They go in as a user message, which is the form that current Hermes gives to `session.steer`. That method is
not used. It does not say whether the model got the text, and 0.19.0 appends the text to a tool's result,
where it is not stored and any page could forge it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import chats, link, patches
from .channel import Params


def _run_step(stock: Callable[..., Any], agent: Any, step: Any, messages: list[Params], *rest: Any) -> Any:
    from agent import prompt_builder

    result = stock(agent, step, messages, *rest)
    goes_on = not agent.is_interrupted and agent._tool_guardrail_halt_decision is None
    sid = chats.id_of(agent) if goes_on else None
    if sid and (waiting := link.request("retinue.steer", sid).result()) and waiting["text"]:
        messages.append({"role": "assistant", "content": waiting["before"]})
        # The kind keeps Hermes from merging the next prompt into it. 0.19.0 would send it to the provider.
        kind = getattr(prompt_builder, "STEER_DISPLAY_KIND", None)
        messages.append(
            {"role": "user", "content": waiting["text"]} | ({"display_kind": kind} if kind else {})
        )
    return result


def install() -> None:
    """After `turn_end.install`, so that a turn which ends with this step takes no message."""
    patches.TOOL_STEP.apply(_run_step)
