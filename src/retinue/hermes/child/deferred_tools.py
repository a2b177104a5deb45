"""Keeps large, rarely used tools out of a request, behind Hermes' own `tool_describe` and `tool_call`.

Only the request changes. Hermes' own setting would take the tools from the agent, and so their guidance from
the system prompt and `skill_manage` from the review of skills.
"""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections.abc import Callable, Collection
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from . import patches
from .channel import Params

_RARELY_USED = (
    "browser_*", "computer_use", "cronjob*", "delegate_task", "execute_code", "image_generate", "process",
    "project_*", "session_search", "skill_manage", "skills_list", "text_to_speech", "todo", "video_*",
    "vision_analyze",
)  # fmt: skip
_SUMMARY = 70
_assembling = ContextVar("assembling", default=False)


def name_of(tool: Params) -> str:
    return str(tool["function"]["name"])


def _was_made_here() -> bool:
    from utils import fast_safe_load  # type: ignore[import-untyped]

    path = Path(os.environ["HERMES_HOME"], "profile.yaml")
    with suppress(OSError, LookupError, TypeError):
        return "copy_keys" in fast_safe_load(path.read_text(encoding="utf-8"))["ui_meta"]["retinue"]
    return False


@dataclass(frozen=True)
class Deferral:
    patterns: tuple[str, ...] = ()
    loads_used_tools: bool = False

    @classmethod
    def of_profile(cls) -> Deferral:
        """A profile's own `tools.tool_search` wins, also on a release that does not know its `defer`."""
        from hermes_cli.config import DEFAULT_CONFIG, load_config_readonly
        from tools import tool_search

        if tool_search.load_config().enabled == "off":
            return cls()
        settings = (load_config_readonly().get("tools") or {}).get("tool_search")
        own = settings.get("defer") if isinstance(settings, dict) else None
        if isinstance(own, list) and own != DEFAULT_CONFIG["tools"]["tool_search"].get("defer"):
            return cls(tuple(map(str, own)))
        return cls(_RARELY_USED, loads_used_tools=True) if _was_made_here() else cls()

    def covers(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.patterns)

    def shown(self, agent: Any, used: Collection[str]) -> list[Params]:
        """The tools for the agent's request. Those in `used` are among them, whoever would defer them."""
        tools, loaded = list(agent.tools or []), set(used if self.loads_used_tools else ())
        hidden = [tool for tool in tools if self.covers(name_of(tool)) and name_of(tool) not in loaded]
        missing = loaded - set(map(name_of, tools))
        shown = [tool for tool in tools if tool not in hidden]
        if missing:
            shown += [tool for tool in _catalogue(agent) if name_of(tool) in missing]
        return _with_bridge(shown, hidden) if hidden else shown


def _catalogue(agent: Any) -> list[Params]:
    from model_tools import get_tool_definitions

    toolsets = agent.enabled_toolsets, agent.disabled_toolsets
    return list(get_tool_definitions(*toolsets, quiet_mode=True, skip_tool_search_assembly=True))


def _summary(tool: Params) -> str:
    sentence = re.split(r"(?<=[.;:])\s", tool["function"].get("description", ""), maxsplit=1)[0]
    return f"- {name_of(tool)}: {textwrap.shorten(sentence.rstrip('.;:'), _SUMMARY, placeholder='…')}"


def _whole_listing(search: Params) -> list[str] | None:
    """The lines in which `tool_search` lists the deferred tools, if they leave nothing to search for."""
    description = search["function"]["description"]
    lines = re.findall(r"^- \S+: .*", description, re.MULTILINE)
    is_whole = description.startswith(f"Search {len(lines)} ") and "connectors__" not in description
    return lines if is_whole else None


def _with_bridge(shown: list[Params], hidden: list[Params]) -> list[Params]:
    from tools.tool_search import bridge_tool_schemas

    listing = list(map(_summary, hidden))
    if not (search := next((tool for tool in shown if name_of(tool) == "tool_search"), None)):
        shown = shown + [tool for tool in bridge_tool_schemas(0) if name_of(tool) != "tool_search"]
    elif lines := _whole_listing(search):
        shown, listing = [tool for tool in shown if tool is not search], listing + lines
    opening = "Load a tool's parameters, then run it with `tool_call`. You have all of these tools too:"
    description = {"description": "\n".join([opening, *listing])}
    return [
        tool | {"function": tool["function"] | description} if name_of(tool) == "tool_describe" else tool
        for tool in shown
    ]


def note_for_review(agent: Any, shown: list[Params]) -> str:
    """A review sends the chat's tools, to use its cache, and Hermes would refuse it `tool_describe`."""
    unseen = [tool for tool in agent.tools or [] if name_of(tool) == "skill_manage" and tool not in shown]
    return "".join(f"\n\nRun this tool with `tool_call`: {json.dumps(tool['function'])}" for tool in unseen)


def install(deferral: Callable[[], Deferral]) -> None:
    @patches.DEFERRABLE_TOOLS.apply
    def is_deferrable(stock: Callable[..., bool], name: str, *arguments: Any, **options: Any) -> bool:
        return stock(name, *arguments, **options) or (not _assembling.get() and deferral().covers(name))

    @patches.TOOL_ASSEMBLY.apply
    def assemble(stock: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        token = _assembling.set(True)
        try:
            return stock(*arguments, **options)
        finally:
            _assembling.reset(token)
