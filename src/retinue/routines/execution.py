"""One turn of a routine's run. It works in the server, and in a process that Hermes has started."""

from __future__ import annotations

import asyncio
import fcntl
import logging
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import RetinueError
from ..hermes.backend import Prompt
from ..hermes.cron import Job
from ..hermes.documents import as_text
from ..hermes.model_calls import CallUsage, ModelFailure
from ..hermes.profiles import Profile
from ..hermes.rpc import ConnectionClosed, Params, RpcError
from ..hermes.sessions import MESSAGE_SENT, SILENT
from ..paths import data_dir, is_locked
from ..turns import outages
from ..turns.core import Core
from ..turns.failures import ending_for
from ..turns.payloads import RoutineRun
from ..turns.silence import answer
from ..turns.states import UNSTARTED, Reason, State
from ..turns.tasks import Task
from ..turns.turn import OWN_FAULT, Ending, Progress, Turn, clip
from ..workers.orphans import mark_for, sweep, sweep_in_thread
from ..workers.safeguards import NEEDED_BY_ROUTINES, SafeguardFailed, Safeguards
from ..workers.starter import Starter, call_for
from . import triggers
from .runs import Delivery, Denial, Runs

log = logging.getLogger(__name__)
SECONDS_TO_LOAD = 120
_MOST_DENIALS = 20
_CUT_OFF = Ending.interrupted(
    "The run was cut off, and may have done part of its work. Choose Retry to run it again."
)
_HANGS = Ending.failed(
    Reason.OFFLINE,
    f"Hermes did not load in {SECONDS_TO_LOAD} s. A plugin of the bot may hang. Switch that off, then retry.",
)


def lock_file(root: Path, id: str) -> Path:
    """Whichever process executes a run holds a lock on this file."""
    return data_dir(root) / f"run-{id}.lock"


def is_executed(root: Path, turn: Turn) -> bool:
    return is_locked(lock_file(root, turn.id))


def recover(core: Core, runs: Runs, root: Path, turn: Turn) -> None:
    """Settle a started run whose process has gone. One that had done nothing yet is queued again."""
    sweep([mark_for(root, turn.id)])
    lock_file(root, turn.id).unlink(missing_ok=True)
    if runs.get(turn.request).begun:
        runs.finish(turn.id, _CUT_OFF)
    else:
        core.queue.set_state(turn.id, State.QUEUED)


class RunExecution:
    """One turn of a run. Only the server has a `starter`, and can ask the owner or a teammate."""

    def __init__(self, core: Core, runs: Runs, profile: Profile, id: str, starter: Starter | None) -> None:
        self._core, self._runs, self._starter = core, runs, starter
        self.id, self.profile = id, profile
        self._lock = ExitStack()
        self._loading = asyncio.timeout(None)
        self._failure: ModelFailure | None = None
        self._next_try: Progress | None = None  # It will wait for its provider.
        self._run = core.turns.get(id).request
        self._prompt = Prompt("", supervised=core.turns.get(id).origin.is_supervised)
        self._has_script, self._result = False, ""
        self._safeguards = starter.safeguards if starter else Safeguards(profile.root)
        self._refusal: Ending | None = None

    @property
    def _task(self) -> Task:
        return self._core.tasks(self._run).of(self.id)

    def claim(self) -> bool:
        """Take the run for this process, unless another has or it may not start now."""
        core, path = self._core, lock_file(self.profile.root, self.id)
        with ExitStack() as lock:
            with core.db.transaction():
                turn = core.turns.get(self.id)
                if turn.state not in UNSTARTED or core.turns.is_busy(turn.chat, turn.payload.lane or ""):
                    return False
                if core.hold_if_over_budget(turn):
                    return False
                fcntl.flock(lock.enter_context(path.open("w")), fcntl.LOCK_EX)
                lock.callback(path.unlink, missing_ok=True)
                if self._starter:
                    self._prompt = core.prompts.build(turn)
                core.queue.set_state(self.id, State.RUNNING)
            self._lock = lock.pop_all()
        return True

    def release(self) -> None:
        self._lock.close()

    async def run(self, job: Job) -> tuple[Ending, Delivery]:
        """Run the job, and return how it ended. Cancelling the call ends the run's processes."""
        script = job.own_script if self.id == self._run else None
        self._has_script, mark = bool(script), mark_for(self.profile.root, self.id)
        previous = self._runs.previous_result(self._runs.get(self._run)) if job.remembers else ""
        sessions = dict.fromkeys(turn.progress.session for turn in self._task.turns if turn.progress.session)
        prompt = {name: getattr(self._prompt, name) for name in ("text", "briefing", "tools", "supervised")}
        prompt["earlier_sessions"] = list(sessions)
        arguments = {"job": job.record | {"script": script}, "previous": previous, "prompt": prompt}
        try:
            if self.id == self._run:
                if job.watched and not self._event and (ending := await self._check_for_change(job, mark)):
                    return ending, Delivery.SILENT if ending.state is State.DONE else Delivery.NONE
                prompt["text"] = "\n\n".join(
                    filter(None, [triggers.describe(job, self._event), self._prompt.text])
                )
            async with asyncio.timeout(SECONDS_TO_LOAD) as self._loading:
                outcome = await call_for(
                    self._starter, self.profile, mark, "routine_run.run", arguments, self._answer
                )
            return (self._refusal, Delivery.NONE) if self._refusal else self._ending(outcome)
        except TimeoutError:
            return _HANGS, Delivery.NONE
        except (RetinueError, OSError) as error:
            return ending_for(ModelFailure(str(error))), Delivery.NONE
        except ConnectionClosed:
            return _CUT_OFF, Delivery.NONE
        except Exception:
            log.exception("Run %s failed", self.id)
            return OWN_FAULT, Delivery.NONE
        finally:
            await sweep_in_thread(mark)

    @property
    def _event(self) -> str:
        return self._runs.event(self._run)

    async def _check_for_change(self, job: Job, mark: str) -> Ending | None:
        """Note what has changed as the run's event. If nothing has, return how the run ends."""
        arguments = {"job": job.record, "source": job.watched}
        try:
            async with asyncio.timeout(SECONDS_TO_LOAD):
                problem = await call_for(
                    self._starter, self.profile, mark, "watching.check", arguments, self._answer
                )
        except TimeoutError:
            problem = f"{job.watched} was not read in {SECONDS_TO_LOAD} s. Check it."
        if problem:
            return Ending.failed(Reason.ERROR, self.profile.secrets.hide(problem)[:1000])
        return None if self._event else Ending.done(detail="Nothing has changed.")

    def _note_change(self, diff: str) -> None:
        if isinstance(payload := self._core.turns.get(self.id).payload, RoutineRun):
            self._core.queue.note(self.id, payload=replace(payload, event=triggers.shortened(as_text(diff))))

    def conclude(self, ending: Ending, delivery: Delivery) -> None:
        if self._failure and self._next_try and (run := self._runs.find(self._run)):
            if self.id == self._run:
                self._runs.save(replace(run, begun=False))
            outages.postpone(self._core, self.id, self._failure, self._next_try)
        else:
            self._runs.finish(self.id, ending, delivery)

    async def _answer(self, method: str, params: Params) -> Params:
        db, agreed = self._core.db, True
        if method == "loaded":
            self._loading.reschedule(None)
            # The job's own script runs before any model call.
            agreed = await self._is_safe() and (not self._has_script or await db.retry(self._begin))
        elif method == "admit":
            agreed = await self._admit() and await db.retry(self._begin)
        elif method == "spent":
            self._core.record_call(self.id, CallUsage(**params))
        elif method == "failed":
            self._failure = ModelFailure(**params).without(self.profile.secrets)
            if self._starter and not self._has_script:
                self._next_try = outages.next_try(self._core.turns.get(self.id), self._failure, time.time())
            agreed = not self._next_try
        elif method == "denied":
            await db.retry(partial(self._note_denial, params["command"], params["earlier"]))
        elif method == "changed":
            await db.retry(partial(self._note_change, params["diff"]))
        elif method == "send":
            result = params["targets"], self.profile.secrets.hide(params["text"]), params["files"]
            agreed = await db.retry(partial(self._runs.send_to_messengers, self.profile.name, *result))
        elif method == "tool":
            return await self._core.call_tool(self.id, params)
        elif method == "result":
            await db.retry(partial(self._note_result, params["said"], params["session"]))
            return {"text": SILENT if self._goes_on() else self._result or SILENT}
        if not agreed:
            raise RpcError(4030, "The run is stopped or over its budget.")
        return {}

    async def _is_safe(self) -> bool:
        await self._safeguards.checked()
        try:
            self._safeguards.require(NEEDED_BY_ROUTINES, self.profile)
        except SafeguardFailed as error:
            self._refusal = Ending.failed(Reason.UNSUPPORTED, str(error))
        return not self._refusal

    async def _admit(self) -> bool:
        core = self._core
        if (
            not self._starter
            and (turn := core.turns.find(self.id))
            and (spent := core.budgets.exceeded(turn))
        ):
            ending = Ending.failed(Reason.BUDGET, f"{spent.cause} Retinue was not running to ask you.")
            await core.db.retry(partial(self._runs.finish, self.id, ending))
        return await core.admit_call(self.id)

    def _begin(self) -> bool:
        """Note that the run must never start again by itself, and return whether it is still on."""
        if not (run := self._runs.find(self._run)) or not self._core.turns.get(self.id).is_started:
            return False
        if not run.begun:
            self._runs.save(replace(run, begun=True))
        return True

    def _note_denial(self, command: str, earlier: list[str]) -> None:
        run, hide = self._runs.get(self._run), self.profile.secrets.hide
        if all(denial.command != hide(command) for denial in run.denied) and len(run.denied) < _MOST_DENIALS:
            denial = Denial(hide(command), [hide(one)[:1000] for one in earlier])
            self._runs.save(replace(run, denied=[*run.denied, denial]))

    def _note_result(self, said: list[str], session: str) -> None:
        own = [text for text in said if not text.startswith(MESSAGE_SENT)]
        self._result = self.profile.secrets.hide(answer(own))
        progress = self._core.turns.get(self.id).progress
        self._core.queue.note(self.id, progress=replace(progress, session=session))

    def _goes_on(self) -> bool:
        """Whether the result is still to come. A turn that only lacks slow answers reports what it has."""
        task = self._task
        return bool(task.gathered) or any(one.first.parent == self.id for one in task.outstanding)

    def _ending(self, outcome: Params) -> tuple[Ending, Delivery]:
        error, unsent = (self.profile.secrets.hide(outcome[key]) for key in ("error", "unsent"))
        if error:
            return ending_for(self._failure or ModelFailure(error)), Delivery.NONE
        if self._goes_on():
            return Ending.done(), Delivery.NONE
        if not self._result:
            return Ending.done(), Delivery.SILENT
        detail = unsent and f"Hermes could not send it to the job's own target. ({unsent[:300]})"
        return Ending.done(clip(self._result), detail), Delivery.PENDING
