"""Gives one agent Retinue's briefing and tools.

A registered tool would show in every session, or be hidden behind tool search.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from . import patches
from .channel import Params


def _add_tools(agent: Any, tools: list[Params]) -> None:
    names = {tool["name"] for tool in tools}
    replaced = names | {tool["name"] for tool in vars(agent).get("retinue_tools", ())}
    others = [tool for tool in agent.tools or [] if tool["function"]["name"] not in replaced]
    agent.tools = others + [{"type": "function", "function": tool} for tool in tools]
    agent.valid_tool_names = set(agent.valid_tool_names) - replaced | names
    agent.retinue_tools = tools


def _refresh(stock: Callable[..., Any], agent: Any, *arguments: Any, **options: Any) -> Any:
    added = stock(agent, *arguments, **options)
    if tools := vars(agent).get("retinue_tools"):
        _add_tools(agent, tools)
    return added


@functools.cache
def _keep_through_refreshes() -> None:
    patches.TOOL_REFRESH.apply(_refresh)


def equip(agent: Any, briefing: str, tools: list[Params]) -> None:
    """Call it at the start of each turn, after Hermes has rebuilt the tool list."""
    _keep_through_refreshes()
    _add_tools(agent, tools)
    own = vars(agent).setdefault("retinue_own_prompt", agent.ephemeral_system_prompt)
    agent.ephemeral_system_prompt = "\n\n".join(filter(None, [own, briefing])) or None


def call_id(call: Params) -> str:
    """Names one tool call, given what Hermes passes to middleware. Some providers reuse their own ids."""
    return f"{call.get('api_request_id')}/{call.get('tool_call_id')}"
