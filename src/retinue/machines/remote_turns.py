"""Writes another machine's report into the turn queue, so that traces, limits and clients see one tree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..identifiers import Author, BotName
from ..messaging.delegation import queue_result
from ..store.tables import parse
from ..turns.core import Core
from ..turns.payloads import Attachment, BotMessage, DirectMessage, Remote
from ..turns.spending import Split
from ..turns.states import OPEN, Reason, State
from ..turns.turn import Ending, Origin, Source, Turn, clip
from .protocol import Report, TurnReport


def add_copy(core: Core, machine: str, report: TurnReport, cause: Turn | None) -> Turn:
    """The turn here that stands for one over there. Nothing runs it here."""
    bot = BotName(Author(report.bot or "room").seen_from(machine))
    key = f"remote/{machine}/{cause.request if cause else ''}/{report.id}"
    chat = bot if bot.machine == machine else BotName.on(machine, bot)
    author = Author(report.author).seen_from(machine)
    return core.queue.add(
        bot, chat, Remote(), Origin(Source.MACHINE), author, clip(report.text), cause=cause, key=key
    )


class RemoteTurns:
    """The turns of one delivery. Its `root` is our own turn, or the copy of one that began over there."""

    def __init__(self, core: Core, machine: str, root: str) -> None:
        self._core, self._machine, self._root = core, machine, root

    def apply(
        self,
        report: Report,
        spent_up_to: int,
        files: Mapping[str, tuple[Attachment, ...]],
        *,
        out_of_turns: bool,
    ) -> dict[str, str]:
        """Bring the turns up to date, and return the id here of each turn there.

        `files` has those of each new answer.
        `out_of_turns`: some wait for more turns, and the request has none left to give.
        """
        core, root = self._core, self._core.turns.get(self._root)
        turns = {report.turns[0].id: root}
        for theirs in report.turns[1:]:
            if not theirs.outgoing:
                turns[theirs.id] = add_copy(core, self._machine, theirs, turns.get(theirs.parent or "", root))
        for spent in report.spent:
            if spent.seq > spent_up_to and not root.payload.is_reported:
                split = parse(Split, spent.model_dump())
                core.spending.record(turns.get(spent.turn, root), spent.tokens, spent.cost, split)
        # The answers come first, or the work would seem to have ended without one.
        for theirs in self.new_answers(report):
            self._pass_on(theirs, files.get(theirs.id, ()), root, turns.get(theirs.parent or "", root))
        for theirs in report.turns:
            if not theirs.outgoing and turns[theirs.id].is_open:
                self._follow(core.turns.get(turns[theirs.id].id), theirs, out_of_turns)
        return {id: turn.id for id, turn in turns.items()}

    def _key(self, answer: TurnReport) -> str:
        return f"{self._root}/outgoing/{answer.id}"

    def new_answers(self, report: Report) -> list[TurnReport]:
        """The messages for the asker that have not been passed on."""
        return [one for one in report.turns if one.outgoing and not self._core.turns.with_key(self._key(one))]

    def _pass_on(self, answer: TurnReport, files: tuple[Attachment, ...], root: Turn, cause: Turn) -> None:
        """The other machine chooses neither who gets its answer nor whom that is from."""
        ending = (
            Ending.failed(Reason(answer.failure), answer.text) if answer.failure else Ending.done(answer.text)
        )
        queue_result(self._core, self._core.task_of(root), ending, files, key=self._key(answer), cause=cause)

    def _follow(self, turn: Turn, theirs: TurnReport, out_of_turns: bool) -> None:
        queue, ours, state = self._core.queue, not turn.payload.is_reported, theirs.state
        # Only the owner there can lift a budget there, so nobody here is offered that.
        reason = Reason.REMOTE if theirs.reason == Reason.BUDGET else Reason(theirs.reason)
        detail = theirs.detail and f"On {self._machine}: {theirs.detail}"
        needs_more = out_of_turns and (state, reason) == (State.HELD, Reason.SHARE)
        if needs_more and (hold := self._core.requests.hold(turn.request)):
            reason, detail = hold, self._core.requests.describe(hold)
        elif state is State.HELD and (ours or reason is not Reason.LIMIT):
            state = State.QUEUED
        if state is State.QUEUED and ours:
            reason = Reason.WAKING if reason is Reason.WAKING else Reason.ACCEPTED
            detail = detail and f"Accepted. {detail}"
        if state in OPEN:
            progress = replace(turn.progress, unreachable=False, needs_more_turns=needs_more)
            queue.set_state(turn.id, state, reason, detail, progress=progress)
            return
        if state is State.DONE and not turn.started:
            queue.set_state(turn.id, State.RUNNING)
        if isinstance(turn.payload, BotMessage) and theirs.answered:
            queue.note(turn.id, payload=replace(turn.payload, answered=True))
        stopped_there = state is State.STOPPED and not self._core.requests.is_stopped(turn.request)
        if stopped_there and isinstance(turn.payload, DirectMessage):
            state = State.FAILED  # The bot that asked must hear of it.
        queue.finish(turn.id, Ending(state, reason, detail, clip(theirs.reply)))

    def end(self, ending: Ending) -> None:
        """End the turns that are still open, because no report will say how they ended."""
        core = self._core
        with core.db.transaction():
            ids = [self._root]
            for id in ids:
                ids += [turn.id for turn in core.turns.caused_by(id) if turn.payload.is_reported]
                core.queue.finish(id, ending)
