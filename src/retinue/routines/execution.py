"""One run of a routine, from its start to its end, in the server or in a process that Hermes started."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable

import psutil

from ..errors import RetinueError
from ..hermes.cron import Job
from ..hermes.profiles import Profile
from ..hermes.rpc import Gone, Params
from ..store.database import Row
from ..turns.budgets import Budgets
from ..turns.failures import explain
from ..turns.states import STARTED
from ..turns.turn import clip, is_silence
from ..workers.errands import converse
from ..workers.orphans import sweep
from ..workers.starter import Starter
from .runs import Runs, spender

_INTERRUPTED = "The run was cut off, and may have done part of its work. Retry runs it again."
_MOST_DENIALS = 20


class OutOfBudget(Exception):
    """Raised by a `wait` that cannot."""


def owner_of(run: Row) -> psutil.Process | None:
    """The process that executes a started run, if it is alive."""
    pid, born = run["data"]["owner"]
    try:
        process = psutil.Process(pid)
        # A process's start is derived from the boot time, which moves a little as the clock is adjusted.
        alive = abs(process.create_time() - born) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return None
    return process if alive else None


def cut_off(runs: Runs, run: Row) -> None:
    """The process that executed a run has gone. One that had done nothing yet loses nothing."""
    if not run["data"].get("begun"):
        runs.update(run["id"], state="queued", reason="", detail="", started=None)
    else:
        runs.finish(run["id"], "interrupted", "interrupted", _INTERRUPTED)


def start(runs: Runs, budgets: Budgets, run: Row) -> bool:
    """Take a queued or held run for this process, if it may go now. Call it inside a transaction."""
    if runs.unfinished(run["bot"], run["routine"], STARTED):
        return False
    if over := budgets.exceeded(spender(run)):
        if (run["state"], run["detail"]) != ("held", over):
            runs.update(run["id"], state="held", reason="budget", detail=over)
        return False
    owner = os.getpid(), psutil.Process().create_time()
    runs.update(run["id"], {"owner": owner}, state="running", reason="", detail="", started=time.time())
    return True


class Execution:
    """`wait` returns when a budget may have been lifted. `changed` is called after each change of the run."""

    def __init__(
        self,
        runs: Runs,
        budgets: Budgets,
        profile: Profile,
        run: Row,
        wait: Callable[[], Awaitable[object]],
        changed: Callable[[], object],
    ) -> None:
        self._runs, self._budgets, self._profile, self._run = runs, budgets, profile, run
        self._wait, self._changed = wait, changed
        self._id: str = run["id"]
        self._denied: list[Params] = []
        self._over = ""
        self._begun = False

    async def execute(self, job: Job, starter: Starter | None = None) -> None:
        """Cancelling it ends the run's processes."""
        arguments = {
            "job": job.record | {"script": job.own_script},
            "previous": self._runs.previous_result(self._run) if job.remembers else "",
        }
        if job.own_script:  # It runs before any model call.
            self._begin()
        try:
            self._conclude(
                await converse(starter, self._profile, "routine_run.run", arguments, self._answer, self._id)
            )
        except OutOfBudget:
            cause = self._over.partition(" Continue")[0]
            self._runs.finish(self._id, "failed", "budget", f"{cause} Retinue was not running to ask you.")
        except (RetinueError, OSError) as error:
            self._runs.finish(self._id, "failed", "error", f"{error} Retry, or run `retinue doctor`.")
        except Gone:
            self._runs.finish(self._id, "interrupted", "interrupted", _INTERRUPTED)
        finally:
            for run in self._runs.in_states(STARTED, "id = ?", self._id):
                cut_off(self._runs, run)
            self._changed()
            await asyncio.to_thread(sweep, [self._id])

    async def _answer(self, method: str, params: Params) -> None:
        if method == "admit":
            await self._admit()
        elif method == "spent":
            self._budgets.record(spender(self._run), params["tokens"], params["cost"])
        elif method == "denied":
            self._note_denial(params["command"], params["earlier"])

    async def _admit(self) -> None:
        while over := self._budgets.exceeded(spender(self._run)):
            if over != self._over:
                self._set(over, state="waiting", reason="budget")
            await self._wait()
        if self._over:
            self._set("", state="running", reason="")
        self._begin()

    def _begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._runs.update(self._id, {"begun": True})

    def _set(self, over: str, **changes: str) -> None:
        self._over = over
        self._runs.update(self._id, None, detail=over, **changes)
        self._changed()

    def _note_denial(self, command: str, earlier: list[str]) -> None:
        hide = self._profile.secrets.hide
        known = [denial["command"] for denial in self._denied]
        if hide(command) not in known and len(known) < _MOST_DENIALS:
            self._denied.append({"command": hide(command), "earlier": [hide(one)[:1000] for one in earlier]})
            self._runs.update(self._id, {"denied": self._denied})

    def _conclude(self, outcome: Params) -> None:
        result, error, unsent = (
            self._profile.secrets.hide(outcome[key]) for key in ("result", "error", "unsent")
        )
        if error:
            self._runs.finish(self._id, "failed", *explain(self._profile.name, "", error))
        elif is_silence(result):
            self._runs.finish(self._id, "done", delivery="silent")
        else:
            detail = unsent and f"Hermes could not send it to the job's own target. ({unsent[:300]})"
            self._runs.finish(self._id, "done", "", detail, result=clip(result), delivery="pending")
