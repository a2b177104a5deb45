"""What Retinue adds to a turn: its briefing and tools, and distrust of text that the person did not write."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from tui_gateway import server

from . import (
    chats,
    equipment,
    leases,
    link,
    messenger_turns,
    patches,
    shaping,
    skill_commands,
    spending,
    steering,
    turn_end,
)
from .channel import Params, RpcError

_BUSY = 4009


def submit(session_id: str, text: str, images: list[str], skill: str | None, **brief: Any) -> Params:
    from hermes_cli.input_sanitize import sanitize_user_prompt_text

    session = chats.live(session_id)
    if not chats.settle(session_id)["idle"]:
        raise RpcError(_BUSY, "The chat is busy")
    leases.drop_stale_turn_lease(session)
    equipment.register_hooks("retinue-worker", _equip, _run_tool)
    own = sanitize_user_prompt_text(text).strip() if brief["trusted"] else ""
    text = skill_commands.message(skill, text, session["session_key"]) if skill else text
    session["retinue"] = brief | {"sent": sanitize_user_prompt_text(text), "own": own}
    session["attached_images"] = []
    for image in images:
        link.hermes("image.attach_bytes", session_id=session_id, content_base64=image)
    with chats.handover:
        return link.hermes("prompt.submit", session_id=session_id, text=text)


def _briefs() -> list[Params]:
    return [session["retinue"] for session in list(server._sessions.values()) if "retinue" in session]


def supervised() -> bool:
    return any(brief["supervised"] for brief in _briefs())


def find(stored_id: str) -> tuple[str, Any] | None:
    """The open chat whose own agent has this session. A subagent has none."""
    for sid, session in list(server._sessions.items()):
        if "retinue" in session and getattr(session.get("agent"), "session_id", None) == stored_id:
            return sid, session
    return None


def _equip(session_id: str = "", **_: Any) -> None:
    if found := find(session_id):
        brief = found[1]["retinue"]
        equipment.equip(found[1]["agent"], brief["briefing"], brief["tools"])
        messenger_turns.withhold_tools(found[1]["agent"], brief["sender"])


def _run_tool(tool_name: str, args: Params, next_call: Callable[[Params], Any], **call: Any) -> Any:
    found = find(call.get("session_id", ""))
    if found and (error := messenger_turns.refusal(found[0], found[1]["retinue"]["sender"], tool_name, args)):
        return json.dumps({"error": error})
    if not found or all(tool["name"] != tool_name for tool in found[1]["retinue"]["tools"]):
        return next_call(args)
    id = equipment.call_id(call)
    result = link.request("retinue.tool", found[0], name=tool_name, arguments=args, call=id).result()
    return turn_end.tool_result(call.get("tool_call_id", ""), result)


def _references_of_trusted_text(stock: Callable[[str], Any], message: str) -> Any:
    """The person's own text comes last. A bot may have written the skill before it."""
    own = next((brief["own"] for brief in _briefs() if brief["sent"] == message and brief["own"]), "")
    start = message.rfind(own) if own else -1
    return [reference for reference in stock(message) if reference.start >= start] if start >= 0 else []


def _no_slash_worker(*_: Any, **__: Any) -> None:
    raise RuntimeError("Retinue runs no slash worker")


def install() -> None:
    spending.install()
    shaping.install()
    turn_end.install()
    messenger_turns.install()
    steering.install()
    patches.REFERENCES.apply(_references_of_trusted_text)
    patches.CAPABILITY_SYNC.return_always(None)
    patches.STORED_MODEL.apply(lambda *_: {})
    patches.BUSY_SUBMIT.apply(lambda _, rid, *__, **___: server._err(rid, _BUSY, "The chat is busy"))
    patches.FIRST_CONTACT.return_always(None)
    patches.SLASH_WORKER.apply(_no_slash_worker)


METHODS: dict[str, Any] = {"retinue.submit": submit}
