"""The `/stickers` command."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextvars import copy_context

from . import conversation, curation, onboarding, pacing, status
from .chats import CHAT_ID
from .describe import DescribeJob, print_progress
from .descriptions import MAX_CHARACTERS
from .errors import StickerError, TelegramError
from .profiles import Caller, Profile
from .sending import topic

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_EDITS = 3

USAGE = """In any chat:
/stickers: packs and settings
/stickers sync: reload the packs
/stickers off, /stickers on: in this chat
/stickers reactions reset: forget this chat's 👍 and 👎
For the owner, in a direct chat:
/stickers off CHAT_ID, /stickers on CHAT_ID
/stickers describe [again] [N]
/stickers ban ID, /stickers unban ID
/stickers about ID TEXT
/stickers forget PACK
/stickers setup"""


def _switch(profile: Profile, caller: Caller, chat_id: str, *, on: bool) -> str:
    chat_id, verb = chat_id or caller.chat_id, "on" if on else "off"
    if not CHAT_ID.fullmatch(chat_id):
        raise StickerError(
            f"Nothing changed. Send just /stickers {verb} in the chat, or give its numeric id, like "
            f"/stickers {verb} -1001234567890."
        )
    if chat_id != caller.chat_id:
        profile.require_owner(caller)
    outcome = (pacing.unmute if on else pacing.mute)(profile, chat_id)
    if chat_id == caller.chat_id:
        return outcome
    return f"{chat_id}: {outcome if on else 'Stickers are off.'}"


def _reactions(profile: Profile, caller: Caller, rest: str) -> str:
    if not caller.chat_id:
        raise StickerError("Each chat has its own reactions. Send this command in the Telegram chat.")
    if rest.lower() == "reset":
        profile.reactions.reset_votes(caller.chat_id)
        return "Earlier reactions no longer affect which stickers are sent here."
    lines = status.vote_lines(profile, caller, profile.cached_catalog())
    return "\n".join(lines) or "No sticker has a 👍, ❤ or 👎 here."


def _ban(profile: Profile, sticker_id: str, *, banned: bool) -> str:
    sticker = profile.catalog(complete=True).by_id(sticker_id)
    curation.set_banned(profile, sticker.uid, banned)
    return f"{sticker.id} {sticker.emoji} is {'out of' if banned else 'back in'} use."


def _about(profile: Profile, rest: str) -> str:
    sticker_id, text = _split(rest)
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise StickerError(
            f"Give an id and up to {MAX_CHARACTERS} characters: /stickers about MyPack:12 a smug cat"
        )
    sticker = profile.catalog(complete=True).by_id(sticker_id)
    profile.descriptions.save(sticker.uid, text, "owner")
    return f"Saved the description of {sticker.id} {sticker.emoji}."


def _setup(profile: Profile, caller: Caller) -> str:
    onboarding.restart(profile, caller.chat_id, asked=0)
    return "The setup starts with your next message in the direct chat with the bot."


class _ProgressMessage:
    """One Telegram message that is edited as a run goes on."""

    def __init__(self, profile: Profile, caller: Caller) -> None:
        self._api = profile.host.api()
        self._caller = caller
        self._id: int | None = None
        self._due = time.monotonic() + _SECONDS_BETWEEN_EDITS

    def tick(self, progress: object) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_EDITS
            self.show(f"{progress} Working…")

    def show(self, text: str) -> None:
        chat_id, thread_id = self._caller.chat_id, topic(self._caller.thread_id)
        try:
            if self._id:
                self._api.call("editMessageText", chat_id=chat_id, message_id=self._id, text=text)
            else:
                sent = self._api.call("sendMessage", chat_id=chat_id, message_thread_id=thread_id, text=text)
                self._id = sent["message_id"]
        except TelegramError as error:
            logger.info("Progress was not shown: %s", error)


def _describe(profile: Profile, caller: Caller, rest: str) -> str:
    words = rest.lower().split()
    numbers = [word for word in words if word != "again"]
    if len(numbers) > 1 or not all(word.isdecimal() and len(word) < 7 and int(word) for word in numbers):
        raise StickerError("Use /stickers describe [again] [N], where N is how many stickers, like 50.")
    run = DescribeJob(profile, int(numbers[0]) if numbers else None, again="again" in words)
    if caller.at_terminal or not run.progress.total:
        return run.run(print_progress)
    if not profile.describing.acquire(blocking=False):
        raise StickerError("Stickers are being described already. Wait for that run to end.")

    message = _ProgressMessage(profile, caller)

    def work() -> None:
        try:
            message.show(f"Describing {run.progress.total} sticker(s). You can keep chatting meanwhile.")
            summary = run.run(message.tick)
        finally:
            profile.describing.release()
        message.show(summary)

    threading.Thread(target=copy_context().run, args=(work,), name="stickers-describe", daemon=True).start()
    return ""


def _split(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest).strip()


def run(profile: Profile, caller: Caller, arguments: str) -> str:
    """Run the command and return its answer, which is empty when the command posts its own."""
    verb, rest = _split(arguments)
    for_anyone: dict[str, Callable[[], str]] = {
        "status": lambda: status.report(profile, caller, profile.catalog(complete=True)),
        "sync": lambda: status.report(profile, caller, profile.sync()),
        "off": lambda: _switch(profile, caller, rest, on=False),
        "on": lambda: _switch(profile, caller, rest, on=True),
        "reactions": lambda: _reactions(profile, caller, rest),
    }
    for_owner: dict[str, Callable[[], str]] = {
        "describe": lambda: _describe(profile, caller, rest),
        "ban": lambda: _ban(profile, rest, banned=True),
        "unban": lambda: _ban(profile, rest, banned=False),
        "about": lambda: _about(profile, rest),
        "forget": lambda: curation.forget(profile, rest),
        "setup": lambda: _setup(profile, caller),
    }
    verb = verb.lower() or "status"
    try:
        conversation.learn(profile, caller)
        if verb in for_owner:
            profile.require_owner(caller)
        return (for_anyone | for_owner).get(verb, lambda: USAGE)()
    except StickerError as error:
        return str(error)
