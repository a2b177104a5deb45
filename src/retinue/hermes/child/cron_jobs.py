"""Changing a profile's cron jobs, under Hermes' own locks."""

from __future__ import annotations

import fcntl
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cron import jobs

Record = dict[str, Any]
_HOME = Path(os.environ["HERMES_HOME"])
# Hermes takes it for an attack. It only shapes letters, as in Persian, and a model reads as well without it.
_NON_JOINER = "\u200c"


@contextmanager
def editing() -> Iterator[dict[str, Record]]:
    """The jobs by id. Hermes' `update_job` would choose the next run itself, and differently by release."""
    with jobs._jobs_lock():
        records = jobs.load_jobs()
        yield {record.get("id"): record for record in records}
        jobs.save_jobs(records)


def _script(id: str) -> Path:
    return _HOME / "scripts" / f"retinue-{id}.py"


def snapshot_file(id: str) -> Path:
    """What a job that watches a page saw there last."""
    return _HOME / "cron" / "watched" / f"{id}.json"


def _attach(job: Record, hook: str) -> None:
    script = _script(job["id"])
    script.parent.mkdir(exist_ok=True)
    draft = script.with_suffix(".new")
    draft.write_text(hook, encoding="utf-8")
    draft.replace(script)
    if job.get("script") != script.name:
        job.setdefault("retinue", {})["script"] = job.get("script")
        job["script"] = script.name
    # With these, 0.19.0 fails the job once the bot has another model.
    job.update(model_snapshot=None, provider_snapshot=None)


def _screen(prompt: str) -> None:
    """Hermes would refuse such a prompt at each run."""
    from cron.lifecycle_guard import check_gateway_lifecycle

    split_out = importlib.util.find_spec("tools.cronjob_prompt_scan")
    scanner = importlib.import_module("tools.cronjob_prompt_scan" if split_out else "tools.cronjob_tools")
    check_gateway_lifecycle(prompt)
    if refusal := scanner._scan_cron_prompt(prompt):
        raise ValueError(f"{refusal} Reword the task.")


def screen(prompts: dict[str, str]) -> None:
    """Refuse the first of these that `save` would. Each is under the words that name it."""
    for what, prompt in prompts.items():
        try:
            _screen(prompt.replace(_NON_JOINER, ""))
        except ValueError as error:
            raise ValueError(f"In {what}: {error}") from None


def _save(id: str | None, changes: Record, notes: Record, hook: str) -> str:
    """Change a job, or with no id make one."""
    if "prompt" in changes:
        changes["prompt"] = changes["prompt"].replace(_NON_JOINER, "")
        _screen(changes["prompt"])
    with jobs._jobs_lock():
        # Should this process be killed before the change, what stays behind is not due for years.
        id = id or jobs.create_job(changes["prompt"], "every 36500d", changes["name"], deliver="local")["id"]
        with editing() as by_id:
            if id not in by_id:
                raise LookupError("The routine has been deleted.")
            job = by_id[id]
            job.update(changes)
            job.setdefault("retinue", {}).update(notes)
            if "next_run_at" in changes:
                job.pop("pending_slot", None)  # Else current Hermes fires the time that was replaced.
            _attach(job, hook)
    return id


def save(edits: list[Record], hook: str) -> list[str]:
    """Make each edit in turn, and return the jobs' ids."""
    return [_save(**edit, hook=hook) for edit in edits]


def adopt(changes: dict[str, Record], hook: str) -> None:
    """Make routines of jobs that were made elsewhere, or bring them up to date."""
    with editing() as by_id:
        for id in changes.keys() & by_id.keys():
            by_id[id].update(changes[id])
            _attach(by_id[id], hook)


def remove(id: str) -> None:
    jobs.remove_job(id)
    _script(id).unlink(missing_ok=True)
    snapshot_file(id).unlink(missing_ok=True)


def _advance(job: Record, claim: Record) -> None:
    repeat = job["repeat"] = job.get("repeat") or {"times": None}
    repeat["completed"] = repeat.get("completed", 0) + 1
    job["next_run_at"] = claim["next"]
    job.setdefault("retinue", {})["claim"] = {"due": claim["due"], "at": claim["at"]}
    if not claim["next"] or repeat["completed"] >= (repeat.get("times") or float("inf")):
        job.update(enabled=False, state="completed", next_run_at=None)


def claim(claims: dict[str, Record]) -> None:
    """Move each job on to its next time, unless a ticker has taken this one. The job records the claim.

    A tick would also fire the jobs that are no routines, and 0.19.0's holds the lock until they end.
    """
    if importlib.util.find_spec("agent.estop") and importlib.import_module("agent.estop").is_engaged():
        return
    with (_HOME / "cron" / ".tick.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        with editing() as by_id:
            for id in claims.keys() & by_id.keys():
                job = by_id[id]
                taken = job["schedule"].get("kind") == "once" and (
                    job.get("run_claim") or job.get("fire_claim")
                )
                if (
                    job.get("enabled", True)
                    and job.get("next_run_at") == claims[id]["expected"]
                    and not taken
                ):
                    _advance(job, claims[id])
