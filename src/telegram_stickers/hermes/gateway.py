"""What the running gateway knows of a turn, much of it outside Hermes' plugin API.

Where something is missing, each answer falls to the safe side: no markers, no silence, no owner.
"""

from __future__ import annotations

import re
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from agent import secret_scope
from hermes_cli.config import load_config_readonly

from ..chats import CHAT_ID, GENERAL_TOPIC
from ..inbox import TEXT_CHARACTERS, Message, ReceivedSticker
from ..profiles import Caller
from .host import section

# In the other modes Hermes relays the model's commentary while it is still being written.
_WHOLE_MESSAGE_MODES = {"chat_completions", "anthropic_messages", "bedrock_converse"}
_COMMAND_OR_MENTION = re.compile(r"^/\S+|@\w+[,:-]*")


@dataclass
class Dispatch:
    """A message that Hermes has begun to handle. Those that arrive meanwhile are its follow-up turns."""

    event: Any
    runner: Any
    turns: int = 0
    # The queued message that the running or next follow-up answers, if we have let that be silent.
    silent_follow_up: Any = None

    @property
    def is_telegram(self) -> bool:
        return getattr(self.event.source.platform, "value", "") == "telegram"


dispatch: ContextVar[Dispatch | None] = ContextVar("telegram_stickers_dispatch", default=None)


def running_gateway() -> Any:
    reference = getattr(sys.modules.get("gateway.run"), "_gateway_runner_ref", None)
    return reference() if reference else None


def session_value(name: str) -> str:
    from gateway.session_context import get_session_env

    return str(get_session_env(f"HERMES_SESSION_{name}") or "")


def _number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def session_caller() -> Caller:
    if session_value("PLATFORM") != "telegram":
        return Caller()
    return Caller(
        session_value("CHAT_ID"), _number(session_value("THREAD_ID")), _number(session_value("MESSAGE_ID"))
    )


def is_relayed(platform: str) -> bool:
    """Whether a Telegram message is answered outside the gateway, as Retinue does in a bot's own process."""
    return platform == "tui" and session_value("PLATFORM") == "telegram"


def job_caller() -> Caller | None:
    """Return the Telegram chat that the running cron job delivers to, if there is one."""
    from gateway.session_context import get_session_env

    platform, chat_id, thread_id = (
        str(get_session_env(f"HERMES_CRON_AUTO_DELIVER_{name}") or "")
        for name in ("PLATFORM", "CHAT_ID", "THREAD_ID")
    )
    return (
        Caller(chat_id, _number(thread_id)) if platform == "telegram" and CHAT_ID.fullmatch(chat_id) else None
    )


def turn_caller() -> Caller:
    """Return where the turn's words will go.

    A reply in a forum's General topic has a thread id that is no topic's. Hermes takes it for one, and posts
    in General once Telegram has refused it.
    """
    caller, current = session_caller(), dispatch.get()
    message = getattr(current and current.event, "raw_message", None)
    chat = getattr(message, "chat", None)
    if message and chat and str(chat.id) == caller.chat_id and chat.is_forum and not message.is_topic_message:
        return replace(caller, thread_id=GENERAL_TOPIC)
    return caller


def command_caller() -> Caller:
    """Return the chat that a command came from.

    Hermes 0.19.0 sets no session for a command, so the dispatched message says where it came from.
    """
    current = dispatch.get()
    if current and current.is_telegram:
        source = current.event.source
        return Caller(str(source.chat_id), _number(source.thread_id), _number(current.event.message_id))
    return session_caller() if current or running_gateway() else Caller(at_terminal=True)


def command_scope() -> AbstractContextManager[object]:
    """Enter the profile that a command was sent to.

    Where a gateway serves several profiles, 0.19.0 runs the first one's commands outside any of them.
    """
    current = dispatch.get()
    if not current or not secret_scope.is_multiplex_active():
        return nullcontext()
    from gateway.run import _profile_runtime_scope

    scope: AbstractContextManager[object] = _profile_runtime_scope(
        current.runner._resolve_profile_home_for_source(current.event.source)
    )
    return scope


def is_background_review() -> bool:
    """Tell whether this thread runs a memory review.

    Hermes 0.19.0 runs the turn hooks for its memory review too, in the chat's context.
    """
    return threading.current_thread().name == "bg-review"


def _received_sticker(message: Any) -> ReceivedSticker | None:
    sticker = getattr(message, "sticker", None)
    return ReceivedSticker(sticker.file_unique_id, sticker.set_name) if sticker and sticker.set_name else None


def read_message(message: Any) -> Message:
    """Convert python-telegram-bot's Message, keeping a stretch of text that Hermes will not strip."""
    sticker = _received_sticker(message)
    text = max(_COMMAND_OR_MENTION.split(message.text or message.caption or ""), key=len).strip()
    in_general = GENERAL_TOPIC if message.chat.is_forum else None
    return Message(
        chat_id=str(message.chat.id),
        id=message.message_id,
        thread_id=message.message_thread_id if message.is_topic_message else in_general,
        text=text[:TEXT_CHARACTERS],
        sticker=sticker,
        replies_to=_received_sticker(message.reply_to_message),
        adds_pack=bool(sticker and message.sticker.type == "regular" and not message.forward_origin),
    )


def hides_markers(runner: Any, session_id: str) -> bool:
    """Whether everything that the model writes in this turn passes our hooks before anyone sees it."""
    agent, *_ = getattr(runner, "_agent_cache", {}).get(session_value("KEY")) or [None]
    display = section(load_config_readonly(), "display", "platforms", "telegram")
    return (
        getattr(agent, "session_id", None) == session_id
        and getattr(agent, "stream_delta_callback", True) is None
        and getattr(agent, "api_mode", None) in _WHOLE_MESSAGE_MODES
        and not display.get("show_reasoning", getattr(runner, "_show_reasoning", True))
    )


def running_turn() -> Any:
    """Return the gateway's record of the running turn, which only current Hermes keeps."""
    peek = getattr(running_gateway(), "_peek_session_state", lambda key: None)
    return getattr(peek(session_value("KEY")), "turn", None)


def answered_message() -> int | None:
    """Return the id of the message that the turn now answers.

    Current Hermes can redirect a running turn to a newer message.
    """
    return _number(getattr(getattr(running_turn(), "ctx", None), "inbound_message_id", None))
