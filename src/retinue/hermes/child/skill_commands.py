"""The slash commands that Hermes makes of a profile's skills."""

from __future__ import annotations

from . import management
from .channel import RpcError


def listing() -> dict[str, str]:
    """What each is for, by its command."""
    management.load_profile()
    from agent.skill_commands import scan_skill_commands

    return {command: str(skill["description"]) for command, skill in scan_skill_commands().items()}


def message(command: str, text: str, session_key: str) -> str:
    """The skill's instructions, followed by the person's text."""
    from agent.skill_commands import build_skill_invocation_message, scan_skill_commands

    if not (built := build_skill_invocation_message(command, text, task_id=session_key)):
        scan_skill_commands()  # The skill may be newer than this process, or have moved.
        built = build_skill_invocation_message(command, text, task_id=session_key)
    if not built:
        raise RpcError(4018, f"The skill {command} has been removed or switched off. /help lists the others.")
    return str(built)
