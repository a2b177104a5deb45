"""The agent's tools."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import curation, onboarding, pacing, status
from .catalog import commonest_emojis, find_pack, require_stickers
from .chats import CHAT_ID
from .errors import StickerError
from .picking.terms import QUERY_CHARACTERS
from .profiles import Caller, Profile
from .sending import UNTRUSTED_TEXT_NOTE, react, send
from .settings import boolean, set_command
from .turn import Turn

Result = dict[str, Any]

_LISTED_PACKS = 100


class Arguments:
    """A tool call's arguments, read leniently.

    Models send numbers as strings, strings as numbers, and empty values for what they leave out.
    """

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given

    def text(self, name: str) -> str:
        value = self._given.get(name)
        return "" if value is None else str(value).strip()[:QUERY_CHARACTERS]

    def word(self, name: str) -> str:
        return self.text(name).lower()

    def flag(self, name: str, default: bool) -> bool:
        try:
            return boolean(self.text(name) or default)
        except ValueError as expected:
            raise StickerError(f"{name} must be {expected}.") from None

    def number(self, name: str) -> int | None:
        if not re.fullmatch(r"([0-9]{1,10}(\.0)?)?", self.text(name)):
            raise StickerError(f"{name} must be a whole number, 1 or more.")
        return int(float(self.text(name) or 0)) or None


def _require_chat(turn: Turn) -> Caller:
    if not turn.caller.chat_id:
        raise StickerError("This works only in a Telegram chat.")
    return turn.caller


def _destination(profile: Profile, turn: Turn, arguments: Arguments) -> Caller:
    chat_id, thread_id = arguments.text("chat_id"), arguments.number("thread_id")
    if chat_id and chat_id != turn.caller.chat_id:
        if not profile.host.settings().allow_other_chats:
            raise StickerError(
                "Stickers go only to the current chat. To allow others: "
                f"{set_command('allow_other_chats', 'true')}"
            )
        # A @username would be a second name for the chat, and so a way round its off switch.
        if not CHAT_ID.fullmatch(chat_id):
            raise StickerError("chat_id must be a chat's numeric id, like -1001234567890.")
        return Caller(chat_id, thread_id=thread_id)
    here = _require_chat(turn)
    if thread_id and thread_id != here.thread_id:
        return replace(here, thread_id=thread_id, message_id=None)
    return here if arguments.flag("reply", True) else replace(here, message_id=None)


def _after_sending(turn: Turn) -> str:
    may_end = turn.may_be_silent and turn.sent is not None
    return "Do not describe it." + (" If it says it all, answer exactly NO_REPLY." if may_end else "")


def _send(profile: Profile, turn: Turn, arguments: Arguments) -> Result:
    if not (query := arguments.text("sticker")):
        raise StickerError('sticker is required: a few words and an emoji, like "happy dance 🎉".')
    sticker = send(profile, turn, query, _destination(profile, turn, arguments))
    return {
        "sent": sticker.summary(profile.is_owner(turn.caller)),
        "note": f"{_after_sending(turn)} {UNTRUSTED_TEXT_NOTE}",
    }


def _react(profile: Profile, turn: Turn, arguments: Arguments) -> Result:
    _require_chat(turn)
    return {"reacted": react(profile, turn, arguments.text("emoji")), "note": _after_sending(turn)}


def _find(profile: Profile, turn: Turn, arguments: Arguments) -> Result:
    catalog = profile.sync() if arguments.flag("refresh", False) else profile.catalog()
    require_stickers(catalog)
    to_owner = profile.is_owner(turn.caller)
    named = [pack for pack in catalog.packs if to_owner or pack.origin != "learned"]
    limit = min(arguments.number("limit") or 10, 50)
    query = f"{arguments.text('emoji')[:16]} {arguments.text('query')}".strip()
    pack = find_pack(arguments.text("pack"), named) if arguments.text("pack") else None

    result: Result = {"note": UNTRUSTED_TEXT_NOTE}
    if not query and not pack:
        packs = [
            {"name": p.name, "title": p.title, "stickers": len(catalog.of_pack(p))}
            for p in named[:_LISTED_PACKS]
        ]
        return result | {
            "packs": packs,
            "other_packs": len(catalog.packs) - len(packs),
            "emojis": catalog.emojis,
        }
    found = catalog.search(query, limit, pack)
    if not found:
        result["emojis"] = commonest_emojis(catalog.of_pack(pack)) if pack else catalog.emojis
    if not found and pack:
        found = [sticker for sticker in catalog.of_pack(pack) if not sticker.banned][:limit]
        these = "Nothing fits; these" if query else "These"
        result["note"] = f"{these} are the pack's first stickers. {UNTRUSTED_TEXT_NOTE}"
    return result | {"stickers": [sticker.summary(to_owner) for sticker in found]}


def _mute(profile: Profile, turn: Turn, arguments: Arguments) -> Result:
    return {"saved": pacing.mute(profile, _require_chat(turn).chat_id)}


def _start_setup(profile: Profile, turn: Turn) -> str:
    onboarding.restart(profile, turn.caller.chat_id, asked=1)
    return "The setup has started."


def _end_setup(profile: Profile, turn: Turn) -> str:
    onboarding.update(profile, status="done")
    return (
        f"The setup is over.\n{status.report(profile, turn.caller, profile.catalog(complete=True))}\n"
        'Any of this can be changed in words, like "send stickers less often" or "remove that pack".'
    )


def _settings(profile: Profile, turn: Turn, arguments: Arguments) -> Result:
    action, sticker = arguments.word("action"), arguments.word("sticker")
    if action == "list":
        return {"status": status.report(profile, turn.caller, profile.catalog())}
    changes: dict[str, Callable[[], str]] = {
        "pace": lambda: pacing.change(
            profile, turn.caller, arguments.word("where") or "here", arguments.word("every")
        ),
        "setup_start": lambda: _start_setup(profile, turn),
        "setup_finish": lambda: _end_setup(profile, turn),
        "setup_skip": lambda: _end_setup(profile, turn),
        "ban": lambda: curation.ban(profile, turn, sticker),
        "unban": lambda: curation.unban(profile, turn, sticker),
        "forget_pack": lambda: curation.forget_in_words(profile, turn, arguments.text("pack"), sticker),
        "forget_all": lambda: curation.forget_all(profile, turn, arguments.flag("confirm", False)),
        "defaults": lambda: curation.use_defaults(profile, arguments.flag("value", True)),
    }
    if action not in changes:
        raise StickerError(f"action must be one of: list, {', '.join(changes)}.")
    caller = _require_chat(turn)
    if action != "pace":
        profile.require_owner(caller)
    result = {"saved": changes[action]()}
    if onboarding.active_owner(profile) == caller.chat_id:
        result["next"] = onboarding.question(onboarding.load(profile))
    return result


_TOOLS = {"send": _send, "react": _react, "find": _find, "mute": _mute, "settings": _settings}


def call(name: str, profile: Profile, turn: Turn, arguments: dict[str, Any]) -> Result:
    tool = _TOOLS[name.removeprefix("telegram_sticker_")]
    try:
        return {"success": True} | tool(profile, turn, Arguments(arguments))
    except StickerError as error:
        return {"success": False, "error": str(error), **error.details}
