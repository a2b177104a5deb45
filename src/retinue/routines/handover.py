"""What a routine's script does when a gateway or `hermes cron` fires it.

It queues the run. If the server is not there to take it, this process runs it, under the same budgets, and
the server delivers the result when it is back.
"""

from __future__ import annotations

import asyncio
import fcntl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..hermes.cron import Job, read_jobs, zone_of
from ..hermes.profiles import MAIN, Profile
from ..paths import data_dir
from ..store.database import Database, Row
from ..store.events import Events
from ..store.settings import Settings
from ..turns.budgets import Budgets
from ..turns.states import STARTED
from . import sightings, times
from .execution import Execution, OutOfBudget, cut_off, owner_of, start
from .runs import Runs

_LOCK = "routines.lock"


@contextmanager
def taking_runs(root: Path) -> Iterator[None]:
    """Held by the server."""
    with (data_dir(root) / _LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _server_takes_runs(root: Path) -> bool:
    with (data_dir(root) / _LOCK).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _queue(db: Database, runs: Runs, profile: Profile, job: Job) -> Row:
    now, due = time.time(), sightings.expected(db, profile.name, job)
    if due is None or due > now:
        return runs.queue(profile.name, job, "manual", now)
    following = (
        job.due if job.due and job.due > now else next(times.after(job.schedule, zone_of(profile), now), None)
    )
    db.run("UPDATE routines SET due = ? WHERE bot = ? AND id = ?", following, profile.name, job.id)
    return runs.come_due(profile, job, due, now)


async def _give_up() -> None:
    raise OutOfBudget


def main() -> None:
    home, id = Path(sys.argv[-2]), sys.argv[-1]
    profile = Profile(home.parents[1], home.name) if home.parent.name == "profiles" else Profile(home, MAIN)
    if not (path := data_dir(profile.root) / "retinue.db").exists():
        return
    db = Database(path)
    runs, job = Runs(db), next(job for job in read_jobs(home) if job.id == id)
    with db.transaction():
        run = _queue(db, runs, profile, job)
    print("taken", flush=True)
    if _server_takes_runs(profile.root):
        return
    events = Events(db)
    budgets = Budgets(db, events, Settings(db, events))
    with db.transaction():
        for earlier in runs.unfinished(profile.name, id, STARTED):
            if not owner_of(earlier):
                cut_off(runs, earlier)
        run = runs.get(run["id"])
        started = run["state"] in ("queued", "held") and start(runs, budgets, run)
    if started:
        asyncio.run(Execution(runs, budgets, profile, run, _give_up, lambda: None).execute(job))
