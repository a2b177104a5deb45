"""Changing, in words, how often stickers go out."""

from __future__ import annotations

from . import onboarding
from .chats import MUTED, Chat, Pace, PacingRules, rules_for
from .errors import StickerError
from .profiles import Caller, Profile

_GAPS = {"rarely": (12, 12), "sometimes": (6, 6), "often": (4, 3)}  # In a direct chat, in a group.
_ALIASES = {
    "never": "off",
    "on request": "on_request",
    "rarer": "less",
    "less often": "less",
    "more often": "more",
}
_LARGEST = 100


def describe(rules: PacingRules, direct: bool) -> str:
    if rules.off:
        return "off"
    if rules.on_request:
        return "only on request"
    count = (rules.gap + 1) // 2 if direct else rules.gap
    if count <= 1:
        return "on, with any message"
    return f"on, at most once in {count} {'of your messages' if direct else 'messages'}"


def group_rules(profile: Profile) -> PacingRules:
    return rules_for(Chat("-"), profile.chats.shared_pace(direct=False), profile.host.settings())


def _pace(every: str, direct: bool, current: int, same: int) -> Pace | None:
    """Parse a pace given in words.

    None is the default pace. A direct chat's number is doubled, to allow for the bot's replies.
    """
    step = 2 if direct else 1
    relative = {
        "less": min(max(current * 2, 2 * step), _LARGEST * step),
        "more": max(current // 2, min(current, step)),
    }
    every = _ALIASES.get(every, every)
    if every == "off":
        return "off"
    if every == "on_request":
        return "on_request"
    if every == "on":
        return None
    if every in _GAPS:
        return _GAPS[every][not direct]
    if every.isdecimal() and len(every) < 5 and 1 <= int(every) <= _LARGEST:
        return int(every) * step
    if every in (named := relative | {"same": same}):
        return named[every]
    raise StickerError(
        f"every must be rarely, sometimes, often, less, more, a number from 1 to {_LARGEST}, on_request, "
        "off, on or same."
    )


def _change_groups(profile: Profile, caller: Caller, every: str) -> str:
    profile.require_owner(caller)
    here = profile.chats.rules(profile.chats.get(caller.chat_id), profile.host.settings())
    pace = _pace(every, False, group_rules(profile).gap, here.gap)
    profile.chats.set_shared_pace(False, "on_request" if every == "same" and here.on_request else pace)
    return f"In groups, stickers are {describe(group_rules(profile), False)}."


def _change_chat(profile: Profile, caller: Caller, every: str, *, share: bool) -> str:
    chats, settings = profile.chats, profile.host.settings()
    chat = chats.get(caller.chat_id)
    rules = chats.rules(chat, settings)
    pace = _pace(every, chat.is_direct, rules.gap, rules.gap)
    if pace == "off":
        return mute(profile, chat.id)
    if chat.muted:
        raise StickerError(MUTED)
    if pace == "on_request":
        chats.update(chat.id, on_request=True)
    elif not chat.is_direct:
        if pace is None or pace < rules.gap:
            raise StickerError(
                "In a group, stickers can only be made rarer. /stickers on restores the usual pace."
            )
        chats.update(chat.id, gap=pace)
    elif share:
        chats.set_shared_pace(True, pace)
        chats.update(chat.id, gap=None, on_request=False)
    else:
        chats.update(chat.id, gap=chat.gap if pace is None and chat.on_request else pace, on_request=False)
    return f"Here, stickers are {describe(chats.rules(chats.get(chat.id), settings), chat.is_direct)}."


def change(profile: Profile, caller: Caller, where: str, every: str) -> str:
    if where not in ("here", "direct", "groups"):
        raise StickerError("where must be here, direct or groups.")
    if where != "here" and not caller.in_direct_chat:
        profile.require_owner(caller)
    with profile.store.transaction():
        if where == "groups":
            outcome = _change_groups(profile, caller, every)
        else:
            outcome = _change_chat(
                profile, caller, every, share=where == "direct" and profile.is_owner(caller)
            )
        if onboarding.active_owner(profile) == caller.chat_id:
            onboarding.update(profile, asked=1, **{"groups" if where == "groups" else "direct": True})
    return outcome


def mute(profile: Profile, chat_id: str) -> str:
    profile.chats.update(chat_id, muted=True)
    if onboarding.active_owner(profile) == chat_id:
        onboarding.update(profile, status="done")
    return "Stickers are off in this chat, until a person sends /stickers on."


def unmute(profile: Profile, chat_id: str) -> str:
    """Switch stickers back on in a chat. Only /stickers on calls this: no tool may."""
    chat = profile.chats.get(chat_id)
    profile.chats.update(chat_id, muted=False, on_request=False, gap=chat.gap if chat.is_direct else None)
    rules = profile.chats.rules(profile.chats.get(chat_id), profile.host.settings())
    if rules.off:
        return "Stickers stay off: the owner has them off in all groups, and can undo that in a direct chat."
    return f"Stickers are {describe(rules, chat.is_direct)}."
