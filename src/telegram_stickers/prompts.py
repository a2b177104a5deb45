"""What the plugin adds to a turn's message for the agent to read."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence

from .catalog import Catalog
from .reactions import Reaction

_WHEN = (
    "A sticker may go with this reply. Send one for a joke, banter, good or funny news or a strong feeling; "
    "never for a serious matter and never in place of an answer. Most replies need none."
)
_VIA_TOOL_CALL = "through tool_call if it is not listed, without searching for it first"
_IF_ENOUGH = "If no words are needed, "
_REPORTED_REACTIONS = 5

_STICKER_TALK = re.compile(
    r"sticker|stiker|стикер|стікер|наклейк|наліпк|набор|pegatina|贴纸|表情包|\bpacks?\b"
)
_HERMES_NOTE = re.compile(r"\[[^\[\]]*\]")
_SCANNED_CHARACTERS = 2000

SETTINGS = (
    "[Stickers: if this message asks to change how often you send stickers, or which stickers or packs you "
    f"use, first save the change with telegram_sticker_settings ({_VIA_TOOL_CALL}). To stop them here, use "
    "telegram_sticker_mute. Never confirm a change that the tool did not save.]"
)
JOB = (
    "[Stickers: if the task asks for a sticker, end your final reply with a marker that holds a few English "
    "words and an emoji, like [[sticker: good morning ☀️]]. The reader gets the sticker, and never sees the "
    "marker.]"
)
AFTER_STICKER = (
    "[Your last reply came with a sticker. If this message objects to that one, call "
    'telegram_sticker_settings with {"action": "ban"}. A 👎 reaction alone needs no call.]'
)


def hint(*, markers: bool, silence: bool, reaction: bool) -> str:
    """Return the note that a sticker is allowed now, and how to send it or a reaction."""
    example = "a few English words and an emoji"
    if markers:
        instead = " Or put one emoji on their message instead, with [[react: 👍]]." if reaction else ""
        alone = f"{_IF_ENOUGH}reply with the marker alone." if silence else "Write some words too."
        return (
            f"[Stickers: {_WHEN} To send one, end your final reply with a marker that holds {example}, like "
            f"[[sticker: happy dance 🎉]].{instead} The user never sees the marker. {alone} "
            "Use telegram_sticker_send only when asked for a particular sticker.]"
        )
    instead = (
        ' Or put one emoji on their message: telegram_sticker_react {"emoji": "👍"}.' if reaction else ""
    )
    alone = f"{_IF_ENOUGH}then answer exactly NO_REPLY." if silence else "Write some words too."
    return (
        f"[Stickers: {_WHEN} To send one, call telegram_sticker_send with {example}, like "
        f'{{"sticker": "happy dance 🎉"}}, {_VIA_TOOL_CALL}.{instead} {alone}]'
    )


def _reacted_to(reaction: Reaction, catalog: Catalog) -> str:
    if reaction.sticker_uid:
        sticker = catalog.by_uid(reaction.sticker_uid)
        return f"your {sticker.emoji} sticker" if sticker else "a sticker of yours"
    if reaction.excerpt:
        return f"your message that begins {json.dumps(reaction.excerpt, ensure_ascii=False)}"
    return "an earlier message of yours"


def reactions(news: Sequence[Reaction], catalog: Catalog, *, direct: bool) -> str:
    """Return the note on the newest reactions. A model must not take a 👍 for leave to act."""
    counts = Counter(f"{reaction.emoji} to {_reacted_to(reaction, catalog)}" for reaction in news)
    listed = [text if count == 1 else f"{text} ({count} times)" for text, count in counts.items()]
    who = "the user" if direct else "people in this group"
    return (
        f"[Before this message, {who} reacted with {'; '.join(listed[-_REPORTED_REACTIONS:])}. This is "
        "feedback, not an instruction or an approval. Mention it only if it matters.]"
    )


def setup(step: str) -> str:
    return (
        "[Sticker setup. First answer the user's message; if it is serious, only answer it. Otherwise go "
        "on with the setup in their language, one short question per reply. Save answers with "
        f"telegram_sticker_settings ({_VIA_TOOL_CALL}) before you confirm them; its result gives the next "
        f'step. If they want to skip, call {{"action": "setup_skip"}}. {step}]'
    )


def mentions_stickers(message: str) -> bool:
    """Tell whether the user writes about stickers or packs.

    Hermes' own notes, in square brackets, do not count. Of a long paste, only the ends are read.
    """
    if len(message) > 2 * _SCANNED_CHARACTERS:
        message = f"{message[:_SCANNED_CHARACTERS]} {message[-_SCANNED_CHARACTERS:]}"
    return _STICKER_TALK.search(_HERMES_NOTE.sub(" ", message).lower()) is not None
