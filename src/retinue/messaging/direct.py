"""`message_agent`: a direct message for the target, then a reply or a failure for the sender."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from ..bots.directory import Directory
from ..bots.handles import Handles
from ..errors import NotFound, RetinueError
from ..hermes.backend import Prompt
from ..hermes.rpc import Params
from ..identifiers import Author, BotName
from ..turns.core import Core
from ..turns.payloads import BotMessage, DirectMessage, Failure, Outgoing, Reply
from ..turns.queue import TURN_FINISHED
from ..turns.states import Reason, State
from ..turns.turn import Origin, Source, Trust, Turn, clip
from . import wording

_REMOTE_BRIEFED = 100  # Any other still answers to its name.
_CHOICES = 100


def _askers(turn: Turn) -> tuple[BotName, ...]:
    return turn.payload.askers if isinstance(turn.payload, BotMessage) else ()


def _asker(turn: Turn) -> BotName | None:
    """The bot that waits for this turn. One on another machine does not wait for a retry."""
    asker = next(reversed(_askers(turn)), None)
    return None if asker and asker.is_remote and not turn.origin.peer else asker


@lru_cache(maxsize=32)
def _briefing(handles: Handles, bot: str) -> str:
    remote = sorted(name for name in handles.teammates if BotName(name).is_remote)
    left_out = set(remote[_REMOTE_BRIEFED:])
    listed = [teammate for name, teammate in handles.teammates.items() if name not in left_out]
    return wording.briefing(handles.teammates[bot], listed)


class DirectMessages:
    def __init__(self, core: Core, directory: Directory) -> None:
        self._core, self._directory = core, directory
        prompts = core.prompts
        prompts.register(DirectMessage, lambda turn, _: Prompt(wording.message(turn.author, turn.text)))
        prompts.register(Reply, lambda turn, _: Prompt(wording.reply(turn.author, turn.text, _asker(turn))))
        prompts.register(Failure, lambda turn, it: Prompt(wording.failure(turn.author, it.reason, turn.text)))
        prompts.add_filter(self._brief)
        prompts.add_tool("message_agent", self._send)
        core.events.on(TURN_FINISHED, self._report_back)

    def _brief(self, turn: Turn, prompt: Prompt) -> None:
        handles = self._directory.handles
        if turn.chat in handles.teammates:
            prompt.briefing = _briefing(handles, turn.bot)
            prompt.tools.append(wording.TOOL)

    def _send(self, turn: Turn, arguments: Params, call: str) -> Params:
        target, text = arguments.get("target"), arguments.get("message")
        if not (isinstance(target, str) and isinstance(text, str) and text.strip()):
            raise RetinueError("Give both `target` and `message`, as text.")
        if turn.reason is Reason.DELETED:
            raise RetinueError("You have been deleted.")
        name, key = self._recipient(turn, target), f"{turn.id}/{call}"
        if name == turn.bot:
            raise RetinueError("That is you. Message a teammate, or just answer.")
        if name == _asker(turn) and isinstance(turn.payload, BotMessage):
            # Answering with the tool is a reply like any other, and must not ask for one in turn.
            answer = (Outgoing if name.is_remote else Reply)(askers=_askers(turn)[:-1])
            sent = self._queue(turn, name, answer, text, key)
            self._core.queue.note(turn.id, payload=replace(turn.payload, answered=True))
            note = f"This is your answer to {name}. What else you say in this turn, only the person reads."
        else:
            sent = self._queue(turn, name, DirectMessage(askers=(*_askers(turn), turn.bot)), text, key)
            note = "End your turn. Any reply arrives later as a new message."
        return {"status": sent.state, "id": sent.id, "to": name, "note": sent.detail or note}

    def _recipient(self, turn: Turn, target: str) -> BotName:
        """An asker can be answered even if this machine has no way to reach the asker's."""
        asker, typed = _asker(turn), target.strip().removeprefix("@").casefold()
        teammates = self._directory.handles.teammates
        if asker and asker.is_remote:
            bot, machine = asker.profile, asker.machine
            if (typed == bot and bot not in teammates) or typed in (
                asker,
                f"{bot}-{machine}",
                f"{machine}/{bot}",
            ):
                return asker
        try:
            return self._directory.resolve(target)
        except NotFound:
            choices = ", ".join(sorted(list(teammates)[:_CHOICES]))
            raise NotFound(f"There is no bot {target[:100]!r}. Use one of: {choices}.") from None

    def _report_back(self, turn: Turn) -> None:
        """Tell the asker how its message ended. A remote asker's own machine does this."""
        asker, message = _asker(turn), turn.payload
        if not isinstance(message, DirectMessage) or not asker or asker.is_remote:
            return
        if not self._core.chats.find(asker):
            return
        key, askers = f"{turn.id}/result", message.askers[:-1]
        if turn.state in (State.FAILED, State.INTERRUPTED):
            self._queue(turn, asker, Failure(askers=askers, reason=turn.reason), turn.detail, key)
        elif turn.reply and not message.answered:
            self._queue(turn, asker, Reply(askers=askers), clip(turn.reply), key)

    def _queue(self, cause: Turn, to: BotName, message: BotMessage, text: str, key: str) -> Turn:
        origin, author = Origin(Source.BOT, Trust.TEAM), Author.of_bot(cause.bot)
        return self._core.queue.add(to, to, message, origin, author, text, cause=cause, key=key)
