"""What the plugin adds to a turn's message for the agent to read."""

from __future__ import annotations

import re

_WHEN = (
    "A sticker may go with this reply. Send one for a joke, banter, good or funny news or a strong feeling; "
    "never for a serious matter and never in place of an answer. Most replies need none."
)
_VIA_TOOL_CALL = "through tool_call if it is not listed, without searching for it first"
_IF_ENOUGH = "If the sticker says it all, "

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
AFTER_STICKER = (
    "[Your last reply came with a sticker. If the user objects to that one, call telegram_sticker_settings "
    'with {"action": "ban"}.]'
)


def hint(*, markers: bool, silence: bool) -> str:
    example = "a few English words and an emoji"
    if markers:
        alone = f"{_IF_ENOUGH}reply with the marker alone." if silence else "Write some words too."
        return (
            f"[Stickers: {_WHEN} To send one, end your final reply with a marker that holds {example}, like "
            f"[[sticker: happy dance 🎉]]. The user sees the sticker, not the marker. {alone} "
            "Use telegram_sticker_send only when asked for a particular sticker.]"
        )
    alone = f"{_IF_ENOUGH}then answer exactly NO_REPLY." if silence else "Write some words too."
    return (
        f"[Stickers: {_WHEN} To send one, call telegram_sticker_send with {example}, like "
        f'{{"sticker": "happy dance 🎉"}}, {_VIA_TOOL_CALL}. {alone}]'
    )


def setup(step: str) -> str:
    return (
        "[Sticker setup. First answer the user's message; if it is serious, only answer it. Otherwise go "
        "on with the setup in their language, one short question per reply. Save answers with "
        f"telegram_sticker_settings ({_VIA_TOOL_CALL}) before you confirm them; its result gives the next "
        f'step. If they want to skip, call {{"action": "setup_skip"}}. {step}]'
    )


def mentions_stickers(message: str) -> bool:
    """Hermes' own notes, in square brackets, do not count. Of a long paste, only the ends are read."""
    if len(message) > 2 * _SCANNED_CHARACTERS:
        message = f"{message[:_SCANNED_CHARACTERS]} {message[-_SCANNED_CHARACTERS:]}"
    return _STICKER_TALK.search(_HERMES_NOTE.sub(" ", message).lower()) is not None
