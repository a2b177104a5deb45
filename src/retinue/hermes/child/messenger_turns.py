"""A turn that came from a messenger: Hermes and its plugins learn the chat, and a guest gets fewer tools."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from tui_gateway import server

from . import patches
from .channel import Params

_VARIABLES = {
    "platform": "HERMES_SESSION_PLATFORM",
    "chat": "HERMES_SESSION_CHAT_ID",
    "thread": "HERMES_SESSION_THREAD_ID",
    "user": "HERMES_SESSION_USER_ID",
    "message": "HERMES_SESSION_MESSAGE_ID",
}
# The first reads the Bot Chat. The others start agents that could.
_NOT_FOR_GUESTS = ("session_search", "delegate_task", "cronjob*", "kanban_*")
_ALWAYS = ("tool_search", "tool_describe", "tool_call")


def _set_context(stock: Callable[..., Any], session_key: str, *arguments: Any, **options: Any) -> Any:
    """These variables are how the gateway itself names a turn's chat. A job made in it reports there."""
    from gateway.session_context import _VAR_MAP

    tokens = stock(session_key, *arguments, **options)
    for session in list(server._sessions.values()):
        if session.get("session_key") == session_key and (sender := session.get("retinue", {}).get("sender")):
            for part, name in _VARIABLES.items():
                _VAR_MAP[name].set(sender[part])
    return tokens


def is_withheld(sender: Params | None, tool: str) -> bool:
    """A guest also gets no more than the toolsets that the profile has chosen for the platform."""
    if not sender or not sender["is_guest"] or tool in _ALWAYS:
        return False
    if any(fnmatchcase(tool, pattern) for pattern in _NOT_FOR_GUESTS):
        return True
    if "toolsets" not in sender:
        from hermes_cli.config import load_config
        from hermes_cli.tools_config import _get_platform_tools
        from toolsets import resolve_toolset

        toolsets = _get_platform_tools(load_config(), sender["platform"])
        sender["toolsets"] = {name for toolset in toolsets for name in resolve_toolset(toolset)}
    from tools.registry import registry

    return tool not in sender["toolsets"] and registry.get_toolset_for_tool(tool) is not None


def withhold_tools(agent: Any, sender: Params | None) -> None:
    """Leave them out of the turn's requests. The owner, writing in the same chat, gets them back."""
    tools = (agent.tools or []) + vars(agent).pop("retinue_withheld", [])
    by_name = {tool["function"]["name"]: tool for tool in tools}
    agent.retinue_withheld = [tool for name, tool in by_name.items() if is_withheld(sender, name)]
    agent.tools = [tool for name, tool in by_name.items() if not is_withheld(sender, name)]


def install() -> None:
    patches.SESSION_CONTEXT.apply(_set_context)
