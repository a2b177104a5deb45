"""The history of routines. A Hermes that fires one writes here too, from a process of its own.

A run is queued, held or waiting (for a budget, before or after its start), running, done, failed,
interrupted, stopped or missed. Its delivery is none, pending, delivered or silent.
"""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Collection
from typing import Any

from ..errors import NotFound
from ..hermes.cron import Job, zone_of
from ..hermes.profiles import Profile
from ..store.database import Database, Row
from ..turns.budgets import TOTALS, Spender
from ..turns.states import OPEN
from . import times

_KEPT = 500
_PREVIOUS_CHARACTERS = 8000
_WHY_MISSED = {
    "down": "Nothing was running to start it. It runs once to catch up.",
    "busy": "The run before it was still waiting.",
}


def spender(run: Row) -> Spender:
    return Spender(run["bot"], request=run["id"], turn=run["id"])


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def where(self, condition: str, *values: Any) -> list[Row]:
        return self._db.rows(f"SELECT * FROM routine_runs WHERE {condition}", *values)

    def get(self, id: str) -> Row:
        for run in self.where("id = ?", id):
            return run
        raise NotFound(f"There is no run {id!r}. `retinue routine history` lists a routine's runs.")

    def in_states(self, states: Collection[str], condition: str = "1", *values: Any) -> list[Row]:
        among = "state IN (SELECT value FROM json_each(?))"
        return self.where(f"{among} AND {condition} ORDER BY +seq", json.dumps(list(states)), *values)

    def unfinished(self, bot: str, routine: str, states: Collection[str] = OPEN) -> list[Row]:
        return self.in_states(states, "+bot = ? AND +routine = ?", bot, routine)

    def newest(self, bot: str, routine: str, limit: int, before: int | None = None) -> list[Row]:
        condition = "bot = ? AND routine = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        return self.where(condition, bot, routine, before or 1 << 62, limit)

    def shown(self, run: Row) -> Row:
        spent = self._db.rows(f"SELECT {TOTALS} FROM spending WHERE request = ?", run["id"])[0]
        denied = [denial["command"] for denial in run["data"].get("denied", [])]
        return {name: run[name] for name in run if name not in ("data", "news")} | spent | {"denied": denied}

    def previous_result(self, run: Row) -> str:
        found = self.where(
            "bot = ? AND routine = ? AND result != '' ORDER BY seq DESC LIMIT 1", run["bot"], run["routine"]
        )
        text, half = found[0]["result"] if found else "", _PREVIOUS_CHARACTERS // 2
        return (
            text if len(text) <= 2 * half else f"{text[:half]}\n[… the middle is left out …]\n{text[-half:]}"
        )

    def update(self, id: str, note: Row | None = None, **changes: Any) -> None:
        """Change the columns of a run, if it is still on record, and merge `note` into its data."""
        with self._db.transaction():
            for run in self.where("id = ?", id):
                self._db.update("routine_runs", id, changes | {"data": run["data"] | (note or {}), "news": 1})

    def finish(self, id: str, state: str, reason: str = "", detail: str = "", **more: Any) -> None:
        """End a run, unless it has ended."""
        with self._db.transaction():
            if any(run["state"] in OPEN for run in self.where("id = ?", id)):
                self.update(id, state=state, reason=reason, detail=detail, finished=time.time(), **more)

    def _add(self, bot: str, job: Job, **columns: Any) -> Row:
        id = secrets.token_hex(6)
        self._db.insert("routine_runs", {"id": id, "bot": bot, "routine": job.id, "name": job.name} | columns)
        self._db.run(
            "DELETE FROM routine_runs WHERE bot = ?1 AND routine = ?2 AND finished AND delivery != 'pending'"
            " AND seq < (SELECT seq FROM routine_runs WHERE bot = ?1 AND routine = ?2"
            f" ORDER BY seq DESC LIMIT 1 OFFSET {_KEPT - 1})",
            bot,
            job.id,
        )
        return self.get(id)

    def _miss(self, bot: str, job: Job, due: float, count: int, reason: str) -> None:
        for last in self.newest(bot, job.id, 1):
            if last["reason"] == reason == "busy":
                self.update(last["id"], missed=last["missed"] + count)
                return
        ending = {"state": "missed", "reason": reason, "detail": _WHY_MISSED[reason], "finished": time.time()}
        self._add(bot, job, cause="schedule", due=due, missed=count, data={}, **ending)

    def queue(self, bot: str, job: Job, cause: str, due: float) -> Row:
        """One run of a routine may wait at a time, and stands for any that are asked for meanwhile."""
        with self._db.transaction():
            for waiting in self.unfinished(bot, job.id, ("queued", "held")):
                if cause != "manual":
                    self._miss(bot, job, due, 1, "busy")
                return waiting
            # 0.19.0 removes a job that has had its last run, so the run keeps a copy.
            return self._add(bot, job, cause=cause, due=due, state="queued", data={"job": job.record})

    def come_due(self, profile: Profile, job: Job, due: float, now: float) -> Row:
        """Queue one run for all the times from `due` to `now`, and record those that were missed."""
        with self._db.transaction():
            if missed := times.missed(job.schedule, zone_of(profile), due, now):
                self._miss(profile.name, job, due, missed, "down")
                return self.queue(profile.name, job, "catch_up", now)
            return self.queue(profile.name, job, "schedule", due)

    def forget(self, condition: str, *values: Any) -> None:
        self._db.run(f"DELETE FROM routine_runs WHERE {condition}", *values)
