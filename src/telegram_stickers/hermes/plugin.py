"""The hooks, tools and commands that Hermes calls."""

from __future__ import annotations

import json
import logging
import threading
from argparse import Namespace
from collections import OrderedDict
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from typing import Any

from hermes_constants import get_hermes_home

from .. import cli, commands, conversation, prompts, tools
from ..errors import StickerError
from ..inbox import Message
from ..profiles import Profile
from ..turn import Turn
from . import gateway, silence
from .host import HermesHost
from .listener import COMMAND, Listener

logger = logging.getLogger(__name__)

_REMEMBERED_TURNS = 1024


def _text_of(user_message: Any) -> str:
    if isinstance(user_message, list):
        return " ".join(str(part.get("text", "")) for part in user_message if isinstance(part, dict))
    return str(user_message or "")


def _is_telegram(platform: str) -> bool:
    return (platform == "telegram" or gateway.is_relayed(platform)) and not gateway.is_background_review()


class Plugin:
    """The plugin's handlers and their state.

    Hermes 0.19.0 loads a plugin once for all the profiles of a gateway, so all state is kept by home.
    """

    def __init__(self, launch_home: Path, *, attaches_itself: bool) -> None:
        self.listener = Listener(self.profile, launch_home)
        self._attaches_itself = attaches_itself
        self._profiles: dict[Path, Profile] = {}
        self._turns: OrderedDict[tuple[Path, str], Turn] = OrderedDict()
        self._lock = threading.Lock()

    def profile(self, home: Path | None = None) -> Profile:
        home = home or get_hermes_home()
        with self._lock:
            if home not in self._profiles:
                self._profiles[home] = Profile(home, HermesHost())
            return self._profiles[home]

    def telegram_connected(self, application: Any, adapter: Any) -> None:
        self.listener.attach(application, adapter, get_hermes_home())

    def pre_gateway_dispatch(self, event: Any, **hook: Any) -> dict[str, str] | None:
        current = gateway.Dispatch(event, hook.get("gateway"))
        gateway.dispatch.set(current)
        if not current.is_telegram:
            return None
        if self._attaches_itself:
            self.listener.attach_to_gateway(current.runner)
        # In a group Hermes turns "/stickers@bot off" into "/stickersoff".
        typed = COMMAND.fullmatch(getattr(event.raw_message, "text", None) or "")
        if typed and typed["bot"] and "@" not in event.text.partition(" ")[0]:
            return {"action": "rewrite", "text": f"/stickers {typed['arguments'] or ''}".strip()}
        return None

    def _turn_key(self) -> tuple[Path, str]:
        return get_hermes_home(), gateway.session_value("KEY")

    def _remember(self, key: tuple[Path, str], turn: Turn) -> None:
        with self._lock:
            if previous := self._turns.pop(key, None):
                turn.previous_id = previous.id
            self._turns[key] = turn
            if len(self._turns) > _REMEMBERED_TURNS:
                self._turns.popitem(last=False)

    def _job_turn(self, session_id: str) -> Turn | None:
        """Return the turn of a cron job that delivers to Telegram. Only its markers reach the chat."""
        key = get_hermes_home(), f"job/{session_id}"
        if key not in self._turns and (caller := gateway.job_caller()):
            self._remember(key, Turn(caller, hides_markers=True, is_job=True))
        return self._turns.get(key)

    def _current_turn(self, platform: str = "telegram", session_id: str = "") -> Turn | None:
        if platform == "cron":
            return self._job_turn(session_id)
        if not _is_telegram(platform):
            return None
        turn = self._turns.get(self._turn_key())
        # Where no session is set, the key can come from the process's environment, and be another chat's.
        if not turn or turn.caller.chat_id != gateway.session_caller().chat_id:
            return None
        if (newer := gateway.answered_message() or 0) > (turn.caller.message_id or 0):
            turn.caller = replace(turn.caller, message_id=newer)
        return turn

    def _new_turn(self, profile: Profile, session_id: str, prompt: str) -> Turn:
        turn = Turn(gateway.turn_caller())
        caller, current = turn.caller, gateway.dispatch.get()
        if current and str(current.event.source.chat_id) == caller.chat_id:
            current.turns += 1
            turn.hides_markers = gateway.hides_markers(current.runner, session_id)
            if current.turns > 1:
                turn.message = profile.inbox.follow_up(
                    caller.chat_id, caller.thread_id, caller.message_id or 0, prompt
                )
                turn.caller = replace(caller, message_id=turn.message.id if turn.message else None)
            elif hasattr(current.event.raw_message, "sticker"):
                turn.message = gateway.read_message(current.event.raw_message)
            turn.may_be_silent = silence.is_possible(current, turn.caller.message_id)
        # In case the listener is not running.
        if turn.caller.message_id:
            profile.inbox.add(turn.message or Message(caller.chat_id, turn.caller.message_id))
        return turn

    def _relayed_turn(self, profile: Profile) -> Turn:
        """The gateway has counted the message. Telegram gets only the finished reply, which may be empty."""
        caller = gateway.session_caller()
        stored = (one for one in profile.inbox.with_stickers(caller.chat_id) if one.id == caller.message_id)
        return Turn(caller, next(stored, None), hides_markers=True, may_be_silent=True)

    def pre_llm_call(
        self, platform: str = "", session_id: str = "", user_message: Any = "", **hook: Any
    ) -> str | None:
        prompt, is_relayed = _text_of(user_message), gateway.is_relayed(platform)
        if platform == "cron" and (job := self._job_turn(session_id)):
            job.mentions_stickers = prompts.mentions_stickers(prompt)
            return prompts.JOB if job.mentions_stickers else None
        if not _is_telegram(platform) or not gateway.session_caller().chat_id:
            return None
        try:
            profile = self.profile()
            turn = self._relayed_turn(profile) if is_relayed else self._new_turn(profile, session_id, prompt)
            self._remember(self._turn_key(), turn)
            turn.has_image = isinstance(user_message, list)
            profile.host.api()  # Raises if there is no token to send with.
            if turn.caller.in_direct_chat and not (is_relayed or hook.get("sender_id")):
                return None
            note = conversation.begin(profile, turn, prompt)
            if profile.needs_warming():
                threading.Thread(target=copy_context().run, args=(profile.warm,), daemon=True).start()
        except StickerError as error:
            logger.info("No stickers in this turn: %s", error)
            return None
        return note or None

    def post_api_request(
        self, platform: str = "", session_id: str = "", assistant_message: Any = None, **_: Any
    ) -> None:
        """Remove the markers from each model response.

        Text that comes with a tool call is posted without passing `transform_llm_output`.
        """
        turn, text = (
            self._current_turn(platform, session_id),
            getattr(assistant_message, "content", None) or "",
        )
        if turn and assistant_message and isinstance(text, str):
            hidden = conversation.hide_markers(turn, text, final=not assistant_message.tool_calls)
            if hidden != text:
                assistant_message.content = hidden

    def transform_llm_output(
        self, platform: str = "", session_id: str = "", response_text: str = "", **_: Any
    ) -> str | None:
        if not (turn := self._current_turn(platform, session_id)):
            return None
        reply = conversation.finish(self.profile(), turn, response_text)
        if (current := gateway.dispatch.get()) and not turn.is_job:
            if turn.sent is None:
                reply = silence.without_sticker(current, reply)
            elif reply.strip() == conversation.SILENCE:
                silence.allow(current)
        # Only the first plugin to return text is heard, so an unchanged reply is left to the others.
        return None if reply == response_text else reply

    def on_session_end(self, platform: str = "", **_: Any) -> None:
        """Let a queued follow-up be silent.

        Despite its name it ends every turn, and unlike the other hooks, an interrupted one too.
        """
        if platform == "telegram" and self._current_turn() and (current := gateway.dispatch.get()):
            silence.allow_silent_follow_up(current)

    def tool(self, name: str, arguments: dict[str, Any], **_: Any) -> str:
        turn = self._current_turn() or Turn(gateway.session_caller())
        return json.dumps(tools.call(name, self.profile(), turn, arguments), ensure_ascii=False)

    def terminal(self, arguments: Namespace) -> None:
        cli.run(self.profile, arguments)

    def command(self, arguments: str) -> str:
        try:
            with gateway.command_scope():
                return commands.run(self.profile(), gateway.command_caller(), arguments)
        except StickerError as error:
            return str(error)
        except Exception:  # Hermes would pass a command that raises on to the model.
            logger.exception("/stickers failed")
            return "/stickers failed; the gateway's log says why. `hermes stickers doctor` may help."
