"""A turn that came from a messenger: Hermes and its plugins learn the chat, and a guest gets fewer tools."""

from __future__ import annotations

import json
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tui_gateway import server

from . import link, patches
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
# These reach none of the owner's files or accounts, unless an argument names a file.
_HARMLESS = (
    "clarify", "todo*", "read_old_result", "skills_list", "skill_view", "web_search", "web_extract",
    "telem_*", "telegram_sticker_*", "read_file", "vision_analyze", "image_generate", "text_to_speech",
)  # fmt: skip
_DENIED = "The bot's owner has not allowed this for a guest. Do not try another way to do it."


def _set_context(stock: Callable[..., Any], session_key: str, *arguments: Any, **options: Any) -> Any:
    """These variables are how the gateway itself names a turn's chat. A job made in it reports there."""
    from gateway.session_context import _VAR_MAP

    tokens = stock(session_key, *arguments, **options)
    for session in list(server._sessions.values()):
        if session.get("session_key") == session_key and (sender := session.get("retinue", {}).get("sender")):
            for part, name in _VARIABLES.items():
                _VAR_MAP[name].set(sender[part])
    return tokens


def _is_withheld(sender: Params | None, tool: str) -> bool:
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


def _names_own_file(tool: str, arguments: Params, uploads: str) -> bool:
    def is_own(value: object) -> bool:
        if isinstance(value, list):
            return any(map(is_own, value))
        is_on_web = (
            tool != "read_file" and str(value).startswith(("http://", "https://")) and ".." not in str(value)
        )
        return (
            bool(value)
            and not is_on_web
            and Path(uploads).resolve() not in Path(str(value)).resolve().parents
        )

    named = (value for name, value in arguments.items() if any(word in name for word in ("path", "image")))
    return tool != "skill_view" and any(map(is_own, named))


def _as_command(tool: str, arguments: Params) -> str:
    """In the form in which Hermes would ask, so that one approval does for both."""
    if tool == "terminal" and not arguments.get("workdir"):
        return str(arguments.get("command"))
    if tool == "execute_code":
        return f"execute_code <<'PY'\n{arguments.get('code')}\nPY"
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"


def refusal(sid: str, sender: Params | None, tool: str, arguments: Params) -> str:
    """Why the tool must not run, if so. Hermes would let a guest read the Bot Chat's file without asking."""
    if not sender or tool in _ALWAYS:
        return ""
    try:
        if _is_withheld(sender, tool):
            return f"{tool} is not available in this chat."
        is_harmless = any(fnmatchcase(tool, pattern) for pattern in _HARMLESS)
        if not (uploads := sender["confined_to"]) or (
            is_harmless and not _names_own_file(tool, arguments, uploads)
        ):
            return ""
    except (OSError, ValueError, RuntimeError) as error:  # Hermes runs the tool if its middleware raises.
        return f"The arguments are not valid. ({error})"
    asked = {"command": _as_command(tool, arguments), "description": "It reaches your files or accounts."}
    answer = link.request("approval", sid, **asked, is_for_guest=True).result() or {}
    return "" if answer.get("choice") == "once" else _DENIED


def withhold_tools(agent: Any, sender: Params | None) -> None:
    """Leave them out of the turn's requests. The owner, writing in the same chat, gets them back."""
    tools = (agent.tools or []) + vars(agent).pop("retinue_withheld", [])
    by_name = {tool["function"]["name"]: tool for tool in tools}
    agent.retinue_withheld = [tool for name, tool in by_name.items() if _is_withheld(sender, name)]
    agent.tools = [tool for name, tool in by_name.items() if not _is_withheld(sender, name)]


def install() -> None:
    patches.SESSION_CONTEXT.apply(_set_context)
