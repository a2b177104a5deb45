"""Gives one agent Retinue's briefing and tools.

A registered tool would show in every session, or be hidden behind tool search.
"""

from __future__ import annotations

from typing import Any

from .channel import Params


def equip(agent: Any, briefing: str, tools: list[Params]) -> None:
    """Call it at the start of each turn, after Hermes has rebuilt the tool list."""
    names = {tool["name"] for tool in tools}
    others = [tool for tool in agent.tools or [] if tool["function"]["name"] not in names]
    agent.tools = others + [{"type": "function", "function": tool} for tool in tools]
    agent.valid_tool_names = set(agent.valid_tool_names) | names
    own = vars(agent).setdefault("retinue_own_prompt", agent.ephemeral_system_prompt)
    agent.ephemeral_system_prompt = "\n\n".join(filter(None, [own, briefing])) or None


def call_id(call: Params) -> str:
    """Names one tool call, given what Hermes passes to middleware. Some providers reuse their own ids."""
    return f"{call.get('api_request_id')}/{call.get('tool_call_id')}"
