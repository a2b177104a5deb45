"""What a routine's script does when a gateway or `hermes cron` fires it.

It queues the run. If the server is not there to take it, this process runs it, under the same budgets, and
the server delivers the result when it is back. The scripts in users' profiles import `main` from here.
"""

from __future__ import annotations

import asyncio
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import RetinueError
from ..hermes.cron import Job, read_jobs, zone_of
from ..hermes.profiles import MAIN, Profile
from ..paths import database_file, is_locked, server_lock_file, standby_file
from ..store.database import Database
from ..turns.core import Core
from . import times
from .due_times import DueTimes
from .execution import RunExecution, is_executed, recover
from .runs import Cause, Run, Runs


def _queue(core: Core, runs: Runs, profile: Profile, job: Job) -> Run:
    due_times, now = DueTimes(core), time.time()
    due = due_times.expected(profile.name, job)
    if due is None or due > now:
        return runs.queue(profile.name, job, Cause.MANUAL, now)
    following = (
        job.due if job.due and job.due > now else next(times.after(job.schedule, zone_of(profile), now), None)
    )
    due_times.move(profile.name, job, following)
    return runs.queue_due(profile, job, due, now)


async def _execute(core: Core, runs: Runs, profile: Profile, job: Job, id: str) -> None:
    with core.db.transaction():
        for earlier in core.turns.open_in(profile.name, job.id):
            if earlier.is_started and not is_executed(profile.root, earlier):
                recover(core, runs, profile.root, earlier)
    if (execution := RunExecution(core, runs, profile, id, None)).claim():
        ending, delivery = await execution.run(job)
        await core.db.flush()
        await core.db.retry(partial(runs.finish, id, ending, delivery))
        execution.release()


def main() -> None:
    home, id = Path(sys.argv[-2]), sys.argv[-1]
    profile = Profile(home.parents[1], home.name) if home.parent.name == "profiles" else Profile(home, MAIN)
    if not database_file(profile.root).exists():
        return
    # From here on Hermes must not run the job by itself, past the budgets, whatever goes wrong.
    print("taken", flush=True)
    if standby_file(profile.root).exists():
        return
    core = Core(Database(database_file(profile.root), seconds_for_lock=60), announces=False)
    runs, job = Runs(core, announces=False), next(job for job in read_jobs(home) if job.id == id)
    with core.db.transaction():
        run = _queue(core, runs, profile, job)
    if not job.room and not is_locked(server_lock_file(profile.root)):
        with suppress(RetinueError):  # The run meets the same, and reports it.
            profile.follow_move()
        asyncio.run(_execute(core, runs, profile.fresh(), job, run.id))
