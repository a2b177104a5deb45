"""Sends a request's answers and files back to the messenger that it came from."""

from __future__ import annotations

from contextlib import suppress

from ..bots.files import BotFiles
from ..errors import RetinueError
from ..hermes.home import Home
from ..inbox.service import Inbox
from ..messaging.files import MAX_FILES, made_since
from ..messaging.uploads import Uploads
from ..turns.core import Core
from ..turns.corrections import joined_turn
from ..turns.entries import Role
from ..turns.queue import TURN_FINISHED
from ..turns.states import State
from ..turns.turn import Turn
from .outbox import SENT, Outbox, Outgoing
from .requests import MessengerRequest, MessengerRequests

_NO_ANSWER_FOR_GUEST = "Sorry, I could not answer that. Please try again later."


class Replies:
    def __init__(
        self,
        core: Core,
        home: Home,
        inbox: Inbox,
        uploads: Uploads,
        requests: MessengerRequests,
        outbox: Outbox,
    ) -> None:
        self._core, self._home, self._inbox, self._uploads = core, home, inbox, uploads
        self._requests, self._outbox = requests, outbox
        core.events.on(TURN_FINISHED, self._on_finished)
        core.events.on(SENT, self._on_sent)

    def _on_finished(self, turn: Turn) -> None:
        if turn.state is State.STOPPED or not (request := self._requests.answered_by(turn)):
            return
        # A message that has joined another turn is answered by that one, wherever it came from.
        if (host := self._core.turns.find(joined_turn(turn))) and not self._requests.answered_by(host):
            turn = host
        if turn.state is State.DONE:
            text = turn.reply or turn.detail
        elif not request.is_owners:
            text = _NO_ANSWER_FOR_GUEST  # The cause may name the owner's provider or files.
        else:
            text = "" if self._inbox.has_open_for(turn.id) else turn.detail  # An item says it, with Retry.
        if text:
            self._outbox.add(Outgoing(request.address, turn.chat, text, turn=turn.id))
        for path in self._files(turn, request):
            self._outbox.add(Outgoing(request.address, turn.chat, file=path))

    def _files(self, turn: Turn, request: MessengerRequest) -> list[str]:
        """Those that the answer names. A guest gets only what was made for them."""
        if "." not in turn.reply or not turn.started:
            return []
        paths = []
        with suppress(RetinueError):  # The bot has just been deleted.
            named = BotFiles(self._core, self._home.profile(turn.bot)).named_in(turn.reply)
            since = 0 if request.is_owners else made_since(self._core.task_of(turn))
            paths = [file.path for file in named if file.at >= since and file.size]
        # What teammates made for the request lies among the uploads.
        for file in (file for one in self._core.task_of(turn).turns[1:] for file in one.payload.files):
            with suppress(RetinueError):
                paths += [str(self._uploads.path(file.id))] if file.name in turn.reply else []
        return list(dict.fromkeys(paths))[:MAX_FILES]

    def _on_sent(self, sent: Outgoing) -> None:
        """What has reached the messenger is not also unread in the app."""
        chats, entries = self._core.chats, self._core.entries
        if (turn := self._core.turns.find(sent.turn)) and not turn.is_open and chats.find(turn.chat):
            chats.mark_read(
                turn.chat, sum(len(entries.of_turn(turn, role)) for role in (Role.ASSISTANT, Role.NOTICE))
            )
