"""A turn for a remote bot, as the letter that carries it."""

from __future__ import annotations

from ..turns.core import Core
from ..turns.turn import Turn, clip
from .protocol import Letter


def write(core: Core, turn: Turn) -> Letter:
    text = turn.text
    if turn.kind == "room":
        prompt = core.hooks.prompts["room"](turn)
        text = clip(f"{prompt.briefing}\n\n{prompt.text}")
        turn = core.queue.get(turn.id)
    return Letter.model_validate(
        {
            "id": turn.id,
            "bot": turn.bot.partition("@")[0],
            "kind": turn.kind,
            "sender": turn.author.removeprefix("@") if turn.kind == "dm" else None,
            "text": text,
            "room": turn.data.get("room"),
            "attachments": [file["id"] for file in turn.data.get("attachments", [])][-100:],
            "hops_left": max(0, core.requests.hops_left(turn.request, turn.hops)),
        }
    )
