"""What was last seen of each routine. A Hermes that fires a job has already moved it to its next time."""

from __future__ import annotations

import json

from ..hermes.cron import Job
from ..store.database import Database, Row


def _schedule(job: Job) -> str:
    return json.dumps(job.schedule, sort_keys=True)


def last_seen(db: Database, bot: str, job: Job) -> Row | None:
    return db.row("SELECT * FROM routines WHERE bot = ? AND id = ?", bot, job.id)


def expected(db: Database, bot: str, job: Job) -> float | None:
    """When it was last seen to be due, unless it has been paused or given another schedule since."""
    seen = last_seen(db, bot, job)
    return seen["due"] if seen and seen["schedule"] == _schedule(job) and job.state == "scheduled" else None


def remember(db: Database, bot: str, job: Job, due: float | None, claimed: float | None) -> None:
    row = {"bot": bot, "id": job.id, "schedule": _schedule(job), "due": due, "claimed": claimed}
    db.insert("routines", row, replace=True)
