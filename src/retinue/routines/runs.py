"""The history of routines. A run is a turn, with the details that are kept here beside it."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

from ..errors import NotFound
from ..hermes.cron import Job, zone_of
from ..hermes.documents import Document
from ..hermes.profiles import Profile
from ..identifiers import RETINUE, ChatId
from ..store.database import IN_LIST, to_json
from ..store.events import EventType
from ..store.tables import Table
from ..turns.core import BOT_REMOVED, BOT_RENAMED, TURNS_DELETED, Core
from ..turns.payloads import RoutineReply, RoutineRun
from ..turns.queue import TURN_CHANGED
from ..turns.spending import NOTHING_SPENT, Totals
from ..turns.states import UNSTARTED, State
from ..turns.turn import Ending, Origin, Source, Trust, Turn, clip
from . import times, triggers

_KEPT = 500
_SECONDS_KEPT_WITHOUT_ROUTINE = 30 * 86_400
_PREVIOUS_CHARACTERS = 8000


class Cause(StrEnum):
    SCHEDULE = "schedule"
    CATCH_UP = "catch_up"
    MANUAL = "manual"
    WEBHOOK = "webhook"


class Delivery(StrEnum):
    """Where a run's result is on its way into the Bot Chat."""

    NONE = "none"
    PENDING = "pending"
    DELIVERED = "delivered"
    SILENT = "silent"


class MissedReason(StrEnum):
    DOWN = "down"
    BUSY = "busy"


_WHY_MISSED = {
    MissedReason.DOWN: "Retinue was not running at that time. The routine runs once to catch up.",
    MissedReason.BUSY: "The run before it was still waiting.",
}


@dataclass(frozen=True)
class Denial:
    """A command that Hermes denied because nobody was there to approve it."""

    command: str
    earlier: list[str]  # The commands that the run had made before it.


@dataclass(frozen=True, kw_only=True)
class Run:
    """The details of a run. One with `missed` times stands for those, and has no turn."""

    seq: int | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    bot: str
    routine: str
    name: str
    cause: Cause
    due: float
    created: float = field(default_factory=time.time)
    missed: int = 0
    missed_reason: MissedReason | None = None
    delivery: Delivery = Delivery.NONE
    delivery_detail: str = ""
    job: Document = field(default_factory=dict)  # 0.19.0 removes a job after its last run.
    denied: list[Denial] = field(default_factory=list)
    begun: bool = False  # It has run its script or called the model.
    unannounced: bool = False  # Another process has changed it, and the server has yet to say so.


@dataclass(frozen=True, kw_only=True)
class RunView(Totals):
    """A run as clients get it. Times are seconds since 1970."""

    id: str
    seq: int
    bot: str
    routine: str
    name: str
    cause: Cause
    due: float
    started: float | None
    finished: float | None
    state: State | Literal["missed"]
    reason: str
    detail: str
    result: str
    delivery: Delivery
    delivery_detail: str
    missed: int
    denied: list[str]


RUN_CHANGED = EventType[RunView]("routine.run")


class Runs:
    """A process other than the server passes `announces=False`, as it does to the queue."""

    def __init__(self, core: Core, *, announces: bool = True) -> None:
        self._core, self._db, self._announces = core, core.db, announces
        self._table = Table(core.db, "routine_runs", Run, as_json=["job", "denied"])
        # Given a bot, targets, a text and files. Returns whether it will send them, in place of Hermes.
        self.send_to_messengers: Callable[[str, list[list[str]], str, list[str]], bool] = lambda *_: False
        events = core.events
        events.on(TURN_CHANGED, self._on_turn)
        events.on(TURNS_DELETED, lambda ids: self._table.delete(f"id {IN_LIST}", to_json(list(ids))))
        events.on(BOT_REMOVED, lambda bot: self._delete("bot = ?", bot.name))
        events.on(
            BOT_RENAMED,
            lambda bot: core.db.run("UPDATE routine_runs SET bot = ? WHERE bot = ?", bot.new, bot.old),
        )

    def find(self, id: str) -> Run | None:
        return self._table.first("id = ?", id)

    def get(self, id: str) -> Run:
        if run := self.find(id):
            return run
        raise NotFound(f"There is no run {id!r}. `retinue routine history` lists a routine's runs.")

    def newest(self, bot: str, routine: str, limit: int, before: int | None = None) -> list[Run]:
        condition = "bot = ? AND routine = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        return self._table.where(condition, bot, routine, before or 1 << 62, limit)

    def open_turns(self, bot: str, routine: str) -> list[Turn]:
        """The first turns of runs, where those have not ended."""
        return [turn for turn in self._core.turns.open_in(bot, routine) if not turn.parent]

    def current(self, bot: str, routine: str) -> Run | None:
        """The run that is under way or next in line, or else the newest."""
        if turn := self._core.turns.oldest_open_in(bot, routine):
            return self.find(turn.request)
        return next(iter(self.newest(bot, routine, 1)), None)

    def unfinished(self, bot: str, routine: str) -> list[str]:
        """The ids of the runs that run, or wait for their turn or for teammates."""
        of_routine = f"bot = ? AND routine = ? AND id {IN_LIST}"
        requests = to_json(list(self._core.turns.requests_in(bot)))
        return [run.id for run in self._table.where(of_routine, bot, routine, requests)]

    def to_deliver(self) -> list[Run]:
        return self._table.where("delivery = 'pending' ORDER BY +seq")

    def view(self, run: Run) -> RunView:
        return self.views([run])[0]

    def views(self, runs: list[Run]) -> list[RunView]:
        ids = [run.id for run in runs]
        turns = {turn.id: turn for turn in self._core.turns.with_children(ids)}
        for id in {turn.request for turn in turns.values() if turn.parent}:
            turns[id] = self._core.tasks(id).of(id).as_turn
        spent = self._core.spending.by_request(ids)
        return [self._view(run, turns.get(run.id), spent.get(run.id, NOTHING_SPENT)) for run in runs]

    @staticmethod
    def _view(run: Run, turn: Turn | None, spent: Totals) -> RunView:
        return RunView(
            id=run.id,
            seq=run.seq or 0,
            bot=run.bot,
            routine=run.routine,
            name=run.name,
            cause=run.cause,
            due=run.due,
            started=turn.started if turn else None,
            finished=turn.finished if turn else run.created,
            state=turn.state if turn else "missed",
            reason=turn.reason if turn else run.missed_reason or "",
            detail=turn.detail if turn else _WHY_MISSED[run.missed_reason or MissedReason.DOWN],
            result=turn.reply if turn else "",
            delivery=run.delivery,
            delivery_detail=run.delivery_detail,
            missed=run.missed,
            denied=[denial.command for denial in run.denied],
            **vars(spent),
        )

    def event(self, id: str) -> str:
        """What started the run, if the clock or the owner did not."""
        payload = self._core.turns.get(id).payload
        return payload.event if isinstance(payload, RoutineRun) else ""

    def result_turn(self, run: Run) -> Turn:
        """The turn that has the run's newest result."""
        turns = self._core.tasks(run.id).of(run.id).turns
        return max(turns, key=lambda turn: (bool(turn.reply), turn.finished or 0))

    def was_sent(self, id: str) -> bool:
        """Whether the run's result has gone to a messenger. If that failed, the turn's detail says so."""
        run = self.get(id)
        return Job(run.job).reports_to_messenger and not self.result_turn(run).detail

    def previous_result(self, run: Run) -> str:
        with_result = "bot = ? AND routine = ? AND delivery IN ('pending', 'delivered') ORDER BY seq DESC"
        previous = self._table.first(with_result, run.bot, run.routine)
        text, half = self.result_turn(previous).reply if previous else "", _PREVIOUS_CHARACTERS // 2
        return (
            text if len(text) <= 2 * half else f"{text[:half]}\n[… the middle is left out …]\n{text[-half:]}"
        )

    def _on_turn(self, turn: Turn) -> None:
        if isinstance(turn.payload, RoutineRun | RoutineReply) and (run := self.find(turn.request)):
            self._announce(run)

    def _announce(self, run: Run) -> None:
        if self._announces:
            self._core.events.emit(RUN_CHANGED, self.view(run))
        else:
            self._table.update(replace(run, unannounced=True))

    def announce_others_changes(self) -> None:
        """Tell listeners and clients what other processes have done to runs."""
        if self._table.first("unannounced"):
            with self._db.transaction():
                for run in self._table.where("unannounced ORDER BY +seq"):
                    self.save(replace(run, unannounced=False))

    def save(self, run: Run) -> None:
        with self._db.transaction():
            self._table.update(run)
            self._announce(run)

    def finish(self, id: str, ending: Ending, delivery: Delivery = Delivery.NONE) -> None:
        """End a run's turn, and note whether its result is to be delivered."""
        with self._db.transaction():
            if (turn := self._core.turns.find(id)) and turn.is_open and (run := self.find(turn.request)):
                # What an earlier turn of the run has reported still counts.
                if delivery is Delivery.PENDING or run.delivery is Delivery.NONE:
                    self._table.update(replace(run, delivery=delivery))
                self._core.queue.finish(id, ending)

    def _add(self, run: Run) -> Run:
        self._table.insert(run)
        of_routine = "bot = ?1 AND routine = ?2"
        oldest_kept = (
            f"SELECT seq FROM routine_runs WHERE {of_routine} ORDER BY seq DESC LIMIT 1 OFFSET {_KEPT - 1}"
        )
        if self._announces:  # Only the server's listeners can delete all that belongs to a turn.
            # Runs end in order, and a burst of events may have queued more than are kept.
            waiting = self._core.turns.oldest_open_in(run.bot, run.routine)
            ended = "seq < coalesce((SELECT seq FROM routine_runs WHERE id = ?3), seq + 1)"
            self._delete(
                f"{of_routine} AND seq < ({oldest_kept}) AND {ended} AND delivery != 'pending'",
                run.bot,
                run.routine,
                waiting and waiting.request,
            )
        return self.get(run.id)

    def _miss(self, bot: str, job: Job, due: float, count: int, reason: MissedReason) -> None:
        for last in self.newest(bot, job.id, 1):
            if last.missed_reason is reason is MissedReason.BUSY:
                self.save(replace(last, missed=last.missed + count))
                return
        run = Run(bot=bot, routine=job.id, name=job.name, cause=Cause.SCHEDULE, due=due)
        self._announce(self._add(replace(run, missed=count, missed_reason=reason)))

    def queue(self, bot: str, job: Job, cause: Cause, due: float, event: str = "") -> Run:
        """Queue a run. Each event has its own. Otherwise one that waits stands for later ones too."""
        with self._db.transaction():
            for turn in [] if event else self.open_turns(bot, job.id):
                if turn.state in UNSTARTED:
                    if cause is not Cause.MANUAL:
                        self._miss(bot, job, due, 1, MissedReason.BUSY)
                    return self.get(turn.id)
            run = self._add(Run(bot=bot, routine=job.id, name=job.name, cause=cause, due=due, job=job.record))
            payload = RoutineRun(job.id, job.name, event, ChatId(job.room) if job.room else None)
            posted = [job.prompt, triggers.describe(job, event)] if job.room else []
            text = clip("\n\n".join(filter(None, [f"Routine: {job.name}", *posted])))
            # Even a run by hand is shown what the last event made the bot say.
            origin = Origin(Source.ROUTINE, Trust.NONE if job.is_webhook or job.watched else Trust.TEAM)
            self._core.queue.add(bot, bot, payload, origin, RETINUE, text, id=run.id)
            return run

    def queue_due(self, profile: Profile, job: Job, due: float, now: float) -> Run:
        """Queue one run for all the times from `due` to `now`, and record those that were missed."""
        with self._db.transaction():
            if missed := times.missed(job.schedule, zone_of(profile), due, now):
                self._miss(profile.name, job, due, missed, MissedReason.DOWN)
                return self.queue(profile.name, job, Cause.CATCH_UP, now)
            return self.queue(profile.name, job, Cause.SCHEDULE, due)

    def delete_history(self, bot: str, routine: str) -> None:
        """Delete a routine's runs, except those whose results are still on their way to the chat."""
        self._delete("bot = ? AND routine = ? AND delivery != 'pending'", bot, routine)

    def prune(self, bots: Collection[str], routines: Collection[str]) -> None:
        """Delete these bots' old runs of any routine other than these, which was removed in Hermes."""
        gone = f"bot {IN_LIST} AND routine NOT {IN_LIST} AND created < ? AND delivery != 'pending'"
        self._delete(
            gone, to_json(list(bots)), to_json(list(routines)), time.time() - _SECONDS_KEPT_WITHOUT_ROUTINE
        )

    def _delete(self, condition: str, *values: object) -> None:
        ids = self._db.column(f"SELECT id FROM routine_runs WHERE {condition}", *values)
        if ended := [id for id in ids if not self._core.turns.open_of_request(id)]:
            with self._db.transaction():
                self._table.delete(f"id {IN_LIST}", to_json(ended))
                self._core.delete_requests(ended)
