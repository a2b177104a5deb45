"""Adding, changing and ending turns. Every change commits with its event."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterable
from dataclasses import replace

from ..errors import Conflict
from ..hermes.documents import as_text
from ..identifiers import Author, BotName, ChatId
from ..store.database import Database
from ..store.events import Events, EventType, Signal
from .payloads import Payload
from .requests import HOLDS, Allowance, Requests
from .states import OPEN, RETRYABLE, STARTED, UNSTARTED, Reason, State
from .table import Turns
from .turn import STOPPED, Ending, Origin, Progress, Trust, Turn, check_length

TURN_CHANGED = EventType[Turn]("turn", Turn.view)
# Listeners hear it once for each turn, and what they queue commits with the turn's result.
TURN_FINISHED = Signal[Turn]()


class Queue:
    """A process other than the server passes `announces=False`, and the server tells the listeners later."""

    def __init__(
        self, db: Database, events: Events, turns: Turns, requests: Requests, *, announces: bool = True
    ) -> None:
        self._db, self._events, self._turns, self._requests = db, events, turns, requests
        self._announces = announces

    def add(
        self,
        bot: str,
        chat: str,
        payload: Payload,
        origin: Origin,
        author: Author,
        text: str = "",
        *,
        cause: Turn | None = None,
        key: str | None = None,
        id: str | None = None,
        progress: Progress | None = None,
        allowance: Allowance | None = None,
    ) -> Turn:
        """Queue a turn, as part of the request of its `cause`. A `key` seen before returns its turn."""
        check_length(text)
        if author.machine:
            origin = replace(origin, trust=Trust.NONE)
        with self._db.transaction():
            if known := self._turns.with_key(key):
                return known
            id, now = id or secrets.token_hex(6), time.time()
            turn = Turn(
                seq=0,
                id=id,
                bot=BotName(bot),
                chat=ChatId(chat),
                kind=payload.kind,
                author=author,
                origin=origin.caused_by(cause.origin) if cause else origin,
                text=as_text(text),
                parent=cause.id if cause else None,
                request=cause.request if cause else id,
                hops=cause.hops + 1 if cause else self._requests.begin(id, now, allowance),
                key=key,
                state=State.QUEUED,
                reason=Reason.NONE,
                detail="",
                reply="",
                created=now,
                started=None,
                finished=None,
                payload=payload,
                progress=progress or Progress(),
            )
            if payload.is_limited and cause:
                turn = self._admitted(turn, turn.hops)
            turn = self._turns.insert(turn, announced=self._announces)
            if self._requests.is_stopped(turn.request) and not payload.is_reported:
                self.finish(id, STOPPED)
            else:
                self._announce(turn)
            return self._turns.get(id)  # A listener may have said why it waits.

    def _admitted(self, turn: Turn, hops: int) -> Turn:
        if hold := self._requests.hold(turn.request, hops):
            return replace(turn, state=State.HELD, reason=hold, detail=self._requests.describe(hold))
        return replace(turn, state=State.QUEUED, reason=Reason.NONE, detail="")

    def _save(self, before: Turn, turn: Turn) -> Turn:
        if turn != before:
            with self._db.transaction():
                self._turns.save(before, turn)
                self._announce(turn)
        return turn

    def _announce(self, turn: Turn) -> None:
        if self._announces:
            self._events.emit(TURN_CHANGED, turn)
        else:
            self._turns.set_announced(turn.id, False)

    def announce_others_changes(self) -> None:
        """Tell listeners and clients what other processes have done to turns."""
        if not self._turns.unannounced():
            return
        with self._db.transaction():
            for turn in self._turns.unannounced():
                self._turns.set_announced(turn.id, True)
                self._announce(turn)
                if not turn.is_open:
                    self._events.emit(TURN_FINISHED, turn)

    def set_state(
        self,
        id: str,
        state: State,
        reason: Reason = Reason.NONE,
        detail: str = "",
        *,
        progress: Progress | None = None,
    ) -> Turn:
        """Move a turn to another unfinished state. One that has ended stays as it is."""
        assert state in OPEN, "A turn ends only through finish()."
        before = self._turns.get(id)
        if not before.is_open:
            return before
        started = (before.started or time.time()) if state in STARTED else None
        turn = replace(before, state=state, reason=reason, detail=detail, started=started)
        return self._save(before, replace(turn, progress=progress or before.progress))

    def note(
        self, id: str, *, payload: Payload | None = None, progress: Progress | None = None, detail: str = ""
    ) -> Turn:
        """Change what is noted with a turn, whatever its state."""
        turn = self._turns.get(id)
        noted = replace(turn, payload=payload or turn.payload, progress=progress or turn.progress)
        return self._save(turn, replace(noted, detail=detail or turn.detail))

    def supervise(self, id: str) -> Turn:
        """Take away a turn's trust, because it is about to read what an outsider wrote."""
        turn = self._turns.get(id)
        return self._save(turn, replace(turn, origin=replace(turn.origin, trust=Trust.NONE)))

    def finish(self, id: str, ending: Ending) -> None:
        """End a turn, unless it has ended or is no longer on record. Every turn ends here."""
        with self._db.transaction():
            if not (before := self._turns.find(id)) or not before.is_open:
                return
            turn = replace(before, state=ending.state, reason=ending.reason, finished=time.time())
            turn = self._save(
                before, replace(turn, detail=as_text(ending.detail), reply=as_text(ending.reply))
            )
            if self._announces:
                self._turns.set_announced(id, True)
                self._events.emit(TURN_FINISHED, turn)

    def retry(self, id: str, progress: Progress | None = None, *, key: str | None = None) -> Turn:
        """Run an ended turn again, as a request of its own. Asking twice runs it once."""
        turn = self._turns.get(id)
        if turn.state not in RETRYABLE or not turn.payload.is_retryable:
            raise Conflict(f"That turn is {turn.state} and cannot be retried. {turn.payload.retry_advice}.")
        if self._turns.is_erased(id):
            raise Conflict("That message was deleted with its bot or its room. Send a new message.")
        if known := self._turns.find(turn.progress.retry):
            return known
        with self._db.transaction():
            again = self.add(
                turn.bot,
                turn.chat,
                turn.payload.for_retry(),
                replace(turn.origin, peer=None),  # A machine follows only the request that it began.
                turn.author,
                turn.text,
                key=key or f"retry/{id}",
                progress=replace(progress or Progress(), retry_of=id),
            )
            self.note(id, progress=replace(turn.progress, retry=again.id))
            return again

    def _held_at_limit(self, request: str) -> list[Turn]:
        turns = self._turns.open_of_request(request)
        return [turn for turn in turns if turn.state is State.HELD and turn.reason in HOLDS]

    def lift_limit(self, request: str, *, past_share: bool = True) -> None:
        """Give a request that has reached its limit another allowance, and queue what it held."""
        with self._db.transaction():
            if not (held := self._held_at_limit(request)):
                raise Conflict(
                    "That request has not reached a limit, so there is nothing to continue. See `retinue "
                    "status`."
                )
            self._requests.allow_again(request, past_share=past_share)
            for turn in held:
                if turn.payload.is_reported:
                    self.set_state(turn.id, State.QUEUED)
            self.readmit(request)

    def readmit(self, request: str) -> None:
        """Queue the held turns that fit the request's limits now. Another machine judges by its own."""
        with self._db.transaction():
            for turn in self._held_at_limit(request):
                if not turn.payload.is_reported:
                    self._save(turn, self._admitted(turn, turn.hops))
                elif turn.progress.needs_more_turns:
                    self._save(turn, self._admitted(turn, 0))

    def cancel(self, request: str) -> None:
        """Let nothing more of a request start. The dispatcher stops what has."""
        with self._db.transaction():
            self._requests.stop(request)
            self.skip(self._turns.open_of_request(request))

    def skip(self, turns: Iterable[Turn]) -> None:
        """Stop those of the turns that have not started."""
        with self._db.transaction():
            for turn in [self._turns.find(turn.id) for turn in turns]:
                if turn and turn.state in UNSTARTED and not turn.payload.is_reported:
                    self.finish(turn.id, STOPPED)
