"""Sends each finished task's outcome to its asker, and wakes the asker once for all its answers."""

from __future__ import annotations

import time
from dataclasses import replace

from ..hermes.backend import Prompt
from ..identifiers import Author
from ..turns.core import BOT_REMOVED, BOT_RENAMED, BotRemoved, Core
from ..turns.payloads import (
    Attachment,
    BotMessage,
    DirectMessage,
    Failure,
    Outgoing,
    Reply,
    Result,
    RoutineReply,
    RoutineRun,
)
from ..turns.queue import TURN_FINISHED
from ..turns.states import UNSTARTED, Reason, State
from ..turns.tasks import Task, is_gathered
from ..turns.turn import Ending, Origin, Source, Trust, Turn, clip
from ..waiting import Poller
from . import wording
from .files import SharedFiles

SECONDS_FOR_SLOW_ANSWERS = 600
_SECONDS_BETWEEN_CHECKS = 1
_SECONDS_WHILE_IDLE = 3600


def note_answered(core: Core, task: Task) -> None:
    """Note that the reply of the task's first turn is not its answer."""
    if isinstance(message := task.first.payload, BotMessage):
        core.queue.note(task.first.id, payload=replace(message, answered=True))


def queue_result(
    core: Core,
    task: Task,
    ending: Ending,
    files: tuple[Attachment, ...],
    *,
    key: str = "",
    cause: Turn | None = None,
) -> None:
    """Queue the outcome of a task for its asker, in the chat from which that asked."""
    asker, message = task.asker, task.first.payload
    if not asker or not isinstance(message, BotMessage) or task.is_request_stopped:
        return
    trust = Trust.NONE if any(turn.origin.is_supervised for turn in task.turns) else Trust.TEAM
    asked_in, chat = task.parent.first if task.parent else None, str(asker)
    failed, askers = ending.state is not State.DONE, message.askers[:-1]
    reason = (ending.reason or Reason.ERROR).value if failed else ""
    result: Result
    if asker.is_remote:
        result = Outgoing(files, askers, reason=reason)
    elif asked_in and isinstance(run := asked_in.payload, RoutineRun):
        result = RoutineReply(files, reason=reason, gathered=True, routine=run.routine, name=run.name)
    else:
        result = (Failure if failed else Reply)(files, askers, reason=reason, gathered=True)
        chat = asked_in.chat if asked_in else chat
    if asker.is_remote or (core.chats.find(chat) and not (task.parent and task.parent.is_abandoned)):
        text = "\n\n".join(filter(None, [ending.detail, ending.reply])) if failed else ending.reply
        core.queue.add(
            asker,
            chat,
            result,
            Origin(Source.BOT, trust),
            Author.of_bot(task.first.bot),
            clip(text),
            cause=cause or task.last,
            key=key or task.result_key,
            id=task.result_id,
        )


class Delegation:
    """An outcome waits as a `gathered` turn. One of those is released to run, and takes the others along."""

    def __init__(self, core: Core, files: SharedFiles) -> None:
        self._core, self._files = core, files
        self._gathering: set[str] = set()  # The requests that may have gathered turns.
        self._poller = Poller(self.check)
        for kind in (Reply, Failure, RoutineReply):
            core.prompts.register(kind, self._prompt)
        core.events.on(TURN_FINISHED, self._on_finished)
        core.events.on(BOT_REMOVED, self._on_removed)
        core.events.on(BOT_RENAMED, lambda _: self._advance_all())

    async def run(self) -> None:
        self._gathering |= {
            turn.request for turn in self._core.turns.in_states(*UNSTARTED) if is_gathered(turn)
        }
        await self._poller.run()

    def check(self) -> float:
        """Release the answers that have waited long enough, or for a teammate that cannot go on."""
        for request in list(self._gathering):
            if not self.advance(request):
                self._gathering.discard(request)
        return _SECONDS_BETWEEN_CHECKS if self._gathering else _SECONDS_WHILE_IDLE

    def _on_finished(self, turn: Turn) -> None:
        turns = self._core.turns
        has_task = isinstance(turn.payload, BotMessage) or turn.payload.is_reported
        if has_task or any(isinstance(one.payload, DirectMessage) for one in turns.caused_by(turn.id)):
            self.advance(turn.request)
        for waiting in turns.gathered_in(turn.chat):
            self._show(waiting)

    def _advance_all(self) -> None:
        """A task that waits has an unfinished turn somewhere below it."""
        for request in self._core.turns.open_requests():
            self.advance(request)

    def _on_removed(self, bot: BotRemoved) -> None:
        ending = Ending.failed(Reason.DELETED, f"The bot {bot.name} was deleted.")
        for request in self._core.turns.open_requests():
            for task in self._core.tasks(request).all:
                if task.first.bot == bot.name and not task.is_reported:
                    queue_result(self._core, task, ending, ())
            self.advance(request)

    def abandon(self, turn: Turn) -> list[Turn]:
        """Give up the turn's task and all below it, and return the turns to stop. Its asker is told."""
        queue = self._core.queue
        with self._core.db.transaction():
            if (task := self._core.task_of(turn)).is_finished:
                return []
            for one in (branch := list(task.with_descendants())):
                queue.note(one.first.id, progress=replace(one.first.progress, abandoned=True))
            self.advance(turn.request)
        # A delivery to another machine is stopped through its first turn, which may have ended.
        return [turn for one in branch for turn in one.turns]

    def advance(self, request: str) -> bool:
        """Do all that is due in a request, and return whether any answer still waits for others."""
        core = self._core
        tasks = core.tasks(request)
        asked = (task for task in tasks.all if task.asker and not task.is_request_stopped)
        if finished := [task for task in asked if task.is_finished and not task.is_reported]:
            with core.db.transaction():
                for task in finished:
                    self._report(task)
            tasks = core.tasks(request)
        for task in tasks.all:
            self._note_waiting(task)
            if task.gathered and not task.active and not task.is_abandoned and self._is_due(task):
                self._release(task)
        if (is_gathering := any(task.gathered for task in tasks.all)) and request not in self._gathering:
            self._gathering.add(request)
            self._poller.poke()
        return is_gathering

    def _report(self, task: Task) -> None:
        ending, last = task.ending, task.last
        files = task.answer_files
        if not last.bot.is_remote and not last.progress.answer:
            files += self._files.made_for(task, last.reply)
        is_plain = not (task.subtasks or files or last.progress.answer)
        if task.asker and task.asker.is_remote:
            if is_plain:
                return  # Its machine reads the outcome from the report on the turn.
            note_answered(self._core, task)
        queue_result(self._core, task, ending, files)

    def _note_waiting(self, task: Task) -> None:
        if task.waiting_for != (progress := task.first.progress).waiting_for:
            self._core.queue.note(task.first.id, progress=replace(progress, waiting_for=task.waiting_for))
        for turn in task.gathered:
            self._show(turn)

    def _show(self, turn: Turn) -> None:
        """Put an answer in its chat, though not ahead of a running turn's entries, which come at its end."""
        if turn.payload.is_shown and not self._core.turns.is_busy(turn.chat):
            self._core.entries.show_prompt(turn)

    def _is_due(self, task: Task) -> bool:
        gathered = {turn.id for turn in task.gathered}
        if min(turn.created for turn in task.gathered) + SECONDS_FOR_SLOW_ANSWERS <= time.time():
            return True
        blocked = {turn.chat for turn in self._core.turns.in_states(State.WAITING) if turn.payload.lane == ""}
        senders = {one.first.parent for one in task.subtasks if any(r.id in gathered for r in one.results)}
        return not senders or any(
            all(one.is_stalled(blocked) for one in task.outstanding if one.first.parent == sender)
            for sender in senders
        )

    def _release(self, task: Task) -> None:
        turn = min(task.gathered, key=lambda turn: turn.state is State.HELD)
        if isinstance(turn.payload, Result):
            self._core.queue.note(turn.id, payload=replace(turn.payload, gathered=False))

    def _prompt(self, turn: Turn, result: Result) -> Prompt:
        """Takes along all the answers that have come by now. A retry finds them in the payload."""
        core, task = self._core, self._core.task_of(turn)
        result = replace(result, together=(*result.together, *(other.id for other in task.gathered)))
        core.queue.note(turn.id, payload=result)
        results = sorted([turn, *core.turns.by_id(result.together).values()], key=lambda one: one.created)
        for other in task.gathered:
            self._show(other)
            core.queue.finish(other.id, Ending.done())
        if any(one.origin.is_supervised for one in results):
            core.queue.supervise(turn.id)
        asked = {told.id: one.first for one in task.subtasks for told in one.results}
        bots = [one.author for one in results]
        sections = [
            self._section(one, asked.get(one.id) if bots.count(one.author) > 1 else None) for one in results
        ]
        footer = wording.after_results(task)
        return Prompt("\n\n".join([*sections, footer]))

    def _section(self, turn: Turn, message: Turn | None) -> str:
        reason = turn.payload.reason if isinstance(turn.payload, Result) else ""
        text = wording.result(turn.author, turn.text, reason, has_files=bool(turn.payload.files))
        return (
            text + wording.answering(message.text if message else "") + self._files.listed(turn.payload.files)
        )
