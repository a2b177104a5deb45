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


def register_hooks(name: str, before_turn: Callable[..., Any], run_tool: Callable[..., Any]) -> None:
    """Register a hook and tool middleware once. A reload of plugins drops them, so call it each turn."""
    from hermes_cli.plugins import PluginContext, PluginManifest, get_plugin_manager

    manager = get_plugin_manager()
    if run_tool not in manager._middleware.get("tool_execution", ()):
        context = PluginContext(PluginManifest(name=name), manager)
        context.register_hook("pre_llm_call", before_turn)
        context.register_middleware("tool_execution", run_tool)


def equip(agent: Any, briefing: str, tools: list[Params]) -> None:
    """Call it at the start of each turn, after Hermes has rebuilt the tool list."""
    _keep_through_refreshes()
    _add_tools(agent, tools)
    agent.tool_delay = 0  # Hermes 0.19.0 sleeps a second between the calls of one step. Later ones do not.
    own = vars(agent).setdefault("retinue_own_prompt", agent.ephemeral_system_prompt)
    agent.ephemeral_system_prompt = "\n\n".join(filter(None, [own, briefing])) or None


def call_id(call: Params) -> str:
    """Names one tool call, given what Hermes passes to middleware. Some providers reuse their own ids."""
    return f"{call.get('api_request_id')}/{call.get('tool_call_id')}"
