"""Keeps what Hermes tells a bot true: where it is, what its jobs do, and what its files say by now."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import patches
from .channel import Params

_SURFACE = (
    "You are a bot in Retinue. The person reads your chats in a web app, on a computer or a phone, or in a "
    "terminal. Write Markdown. To give them a file, save it in your working directory and name its path, and "
    "they get it as an attachment. You can set reminders and recurring jobs with the cron job tool: leave "
    "`deliver` unset, and each result appears in your Bot Chat. Each message ends with its time, and "
    "the newest one's is the present."
)
_DELIVERY = "Each result appears in your Bot Chat, where the person reads it."
_MEMORIES = ("memories/MEMORY.md", "memories/USER.md")
_PROJECT_FILES = (
    "AGENTS.md",
    "agents.md",
    "CLAUDE.md",
    "claude.md",
    ".hermes.md",
    "HERMES.md",
    ".cursorrules",
)


def time_note() -> str:
    """Hermes sends it after a message's text, in later requests too, and keeps it out of the chat."""
    from hermes_time import now  # type: ignore[import-untyped]

    return f"[{now():%a %Y-%m-%d %H:%M %Z}]"


def as_sent(message: Params) -> Params:
    """Without the advice to obey a marked text in mid-turn, which any page could forge. See `steering.py`."""
    from agent.prompt_builder import STEER_CHANNEL_NOTE

    def cut(text: str) -> str:
        return text.replace(f"\n\n{STEER_CHANNEL_NOTE.strip()}", "")

    if isinstance(content := message["content"], str):
        return message | {"content": cut(content)}
    return message | {"content": [part | {"text": cut(part["text"])} for part in content]}


def sources() -> str:
    """A value that changes with the files from which Hermes builds the system prompt."""
    from agent.runtime_cwd import resolve_agent_cwd
    from agent.skill_utils import get_all_skills_dirs, iter_skill_index_files

    home, folder = Path(os.environ["HERMES_HOME"]), Path(resolve_agent_cwd())
    paths = [home / name for name in _MEMORIES]
    paths += [parent / name for parent in (folder, *folder.parents) for name in _PROJECT_FILES]
    paths += [path for skills in get_all_skills_dirs() for path in iter_skill_index_files(skills, "SKILL.md")]
    digest = hashlib.sha256(_SURFACE.encode())
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            digest.update(repr((str(path), status.st_mtime_ns, status.st_size)).encode())
    return digest.hexdigest()[:16]


def discard(agent: Any) -> None:
    """Have the turn that is starting build the prompt anew. Hermes would reuse it for ever."""
    from agent.prompt_builder import clear_skills_system_prompt_cache

    if agent._session_db:
        agent._session_db.update_system_prompt(agent.session_id, None)
    clear_skills_system_prompt_cache()
    agent._invalidate_system_prompt()


def install() -> None:
    @patches.SURFACE.apply
    def describe(stock: Callable[..., str], agent: Any, platform: str, default: str) -> str:
        return stock(agent, platform, _SURFACE if platform == "tui" else default)

    @patches.JOB_DELIVERY_NOTICE.apply
    def promise(stock: Callable[..., str | None], *arguments: Any) -> str | None:
        return stock(*arguments) and _DELIVERY

    @patches.PROMPT_FACTS.apply
    def correct(stock: Callable[..., str], *arguments: Any, **options: Any) -> str:
        prompt, home = stock(*arguments, **options), Path(os.environ["HERMES_HOME"])
        # It takes the profile's home for the main one, in the one paragraph that names both.
        if wrong := re.search(rf"(?<=writes ){re.escape(str(home))}/profiles/.*", prompt):
            prompt = prompt.replace(wrong[0], wrong[0].replace(str(home), str(home.parent.parent)))
        return prompt.replace("\nConversation started: ", "\nThis prompt was written on: ")

    patches.JOB_GATEWAY_NOTICE.apply(lambda *_, **__: {})
