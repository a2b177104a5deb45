"""What the plugin does as a turn begins and as it ends."""

from __future__ import annotations

import logging
import re
import time
from itertools import chain

from . import markers, onboarding, prompts
from .chats import blocked_reason
from .errors import StickerError
from .picking.terms import query_terms
from .picking.text import emojis
from .profiles import Caller, Profile, no_owner_message
from .sending import can_react, react, send, topic
from .turn import Turn

logger = logging.getLogger(__name__)

SILENCE = "NO_REPLY"
_SILENT_REPLY = re.compile(r"[\s*`\[]*(?:(?:NO[_ ]REPLY|SILENT)[\s*`\].]*)?")
# The bot's reply and the answer to it.
_MESSAGES_IN_AN_EXCHANGE = 2


def learn(profile: Profile, caller: Caller) -> list[str]:
    """Keep the packs of the stickers that the owner has just sent. Returns them, kept or not."""
    names = profile.inbox.take_pack_names(caller.chat_id)
    if (
        not names
        or not profile.is_owner(caller)
        or onboarding.active_owner(profile) not in (None, "", caller.chat_id)
    ):
        return []
    settings = profile.host.settings()
    for name in names if settings.learn_packs else ():
        profile.packs.learn(name, settings)
    return names


def _setup_note(profile: Profile, caller: Caller, pack_names: list[str]) -> str | None:
    if not (caller.in_direct_chat and onboarding.is_pending(profile) and profile.is_owner(caller)):
        return None
    setup = onboarding.advance(profile, caller.chat_id, answered=bool(pack_names))
    if not setup:
        return None
    news = f"{onboarding.describe_new_packs(profile, pack_names)} " if pack_names else ""
    return prompts.setup(news + onboarding.question(setup))


def _ownerless_note(profile: Profile, turn: Turn) -> str | None:
    """Return the note on setting an owner, the first time that a pack is not learned for want of one."""
    taught = turn.caller.in_direct_chat and turn.message and turn.message.sticker
    if (
        not taught
        or not profile.host.settings().learn_packs
        or profile.owners()
        or profile.store.get("told_of_no_owner")
    ):
        return None
    profile.store.set("told_of_no_owner", True)
    return (
        f"[Stickers: tell the user that only the bot's owner can add packs. {no_owner_message(turn.caller)}]"
    )


def _reactions_note(profile: Profile, caller: Caller) -> str | None:
    reactions = profile.reactions.take_unreported(caller.chat_id, topic(caller.thread_id))
    if not reactions:
        return None
    return prompts.reactions(reactions, profile.cached_catalog(), direct=caller.in_direct_chat)


def begin(profile: Profile, turn: Turn, prompt: str) -> str:
    """Start a turn, and return the notes to add to its message."""
    caller, settings = turn.caller, profile.host.settings()
    turn.mentions_stickers = prompts.mentions_stickers(prompt)
    pack_names = learn(profile, caller)
    chat = profile.chats.get(caller.chat_id)
    # Some releases of Hermes drop the notes from a message with an image, so reactions wait for the next.
    parts = [None if turn.has_image else _reactions_note(profile, caller)]
    if not chat.muted and (setup := _setup_note(profile, caller, pack_names)):
        return "\n\n".join(filter(None, [*parts, setup]))
    parts.append(_ownerless_note(profile, turn))
    if turn.mentions_stickers:
        parts.append(prompts.SETTINGS)
    elif (
        chat.recent
        and chat.sent_at >= chat.reacted_at
        and chat.messages_since <= _MESSAGES_IN_AN_EXCHANGE
        and not chat.muted
        and profile.is_owner(caller)
    ):
        parts.append(prompts.AFTER_STICKER)
    rules = profile.chats.rules(chat, settings)
    welcome = settings.turn_hint and not rules.on_request and not blocked_reason(chat, rules, time.time())
    if welcome and profile.packs.chosen(settings):
        parts.append(
            prompts.hint(
                markers=turn.hides_markers, silence=turn.may_be_silent, reaction=can_react(profile, turn)
            )
        )
    return "\n\n".join(filter(None, parts))


def hide_markers(turn: Turn, text: str, *, final: bool) -> str:
    """Take the markers out of something that the model wrote, and remember what they ask for."""
    reasoning, said = markers.split_reasoning(text)
    said, found = markers.extract(said)
    turn.markers += found
    # Hermes takes an empty reply for a failure, and asks the model again.
    if final and (turn.markers or turn.sent is not None) and _SILENT_REPLY.fullmatch(said):
        said = SILENCE
    return reasoning + said


def _emoji_for(query: str) -> str:
    suggested = (emoji for term in query_terms(query) for emoji in term.emoji)
    return next(chain(emojis(query), suggested), "🙂")


def _act_on(profile: Profile, turn: Turn, marker: markers.Marker) -> None:
    if marker.kind == "reaction":
        react(profile, turn, marker.query)
    else:
        send(profile, turn, marker.query, turn.caller)


def finish(profile: Profile, turn: Turn, reply: str) -> str:
    """Send what the last marker asked for, and return the text that the chat should see."""
    caller = turn.caller
    reply = hide_markers(turn, reply, final=True)
    learn(profile, caller)
    if turn.markers and turn.sent is None:
        rules = profile.chats.rules(profile.chats.get(caller.chat_id), profile.host.settings())
        try:
            if not rules.on_request or turn.mentions_stickers:
                _act_on(profile, turn, turn.markers[-1])
        except StickerError as error:
            logger.info("No sticker or reaction went with a reply: %s", error)
    profile.chats.count_message(caller.chat_id)
    if reply.strip() != SILENCE or (turn.sent is not None and turn.may_be_silent):
        return reply
    # The reply was to be a sticker or a reaction alone, but none went or Hermes insists on text.
    if turn.markers or turn.sent is not None or turn.unconfirmed_chats:
        return turn.sent or _emoji_for(" ".join(marker.query for marker in turn.markers))
    return reply
