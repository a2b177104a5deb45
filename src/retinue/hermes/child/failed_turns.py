"""Tells the server why a chat's turn failed, and takes back a prompt that the server will send again."""

from __future__ import annotations

from typing import Any

from tui_gateway import server

from . import chats, link, model_errors
from .channel import Params


def _from_last_prompt(messages: list[Params]) -> list[Params]:
    prompts = [index for index, message in enumerate(messages) if message["role"] == "user"]
    return messages[prompts[-1] :] if prompts else []


def _take_back(session_id: str, messages: list[Params]) -> None:
    """Otherwise an hour's outage would leave the prompt in the chat sixty times."""
    db = server._get_db()
    ours, stored = _from_last_prompt(messages), _from_last_prompt(db.get_messages(session_id))
    # If Hermes could not store the prompt, what follows the stored one is an earlier turn's answer.
    if stored and [row["content"] for row in stored[1:]] == [one["content"] for one in ours[1:]]:
        db.rewind_to_message(session_id, stored[0]["id"])
    del messages[len(messages) - len(ours) :]


def _report(agent: Any, failure: Params, result: Params) -> None:
    sid = chats.id_of(agent)
    if sid and (link.request("retinue.failed", sid, **failure).result() or {}).get("is_postponed"):
        _take_back(agent.session_id, result["messages"])


def _note_retry(agent: Any, failure: Params | None) -> None:
    if sid := chats.id_of(agent):
        server._emit("retinue.retrying", sid, {"failure": failure})


def install() -> None:
    model_errors.install(lambda agent: bool(chats.id_of(agent)), _report, _note_retry)
