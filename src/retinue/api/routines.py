"""Routines and their runs. A routine is named by its id or its name. Times are seconds since 1970.

A routine, as in the event `routine` (`routine.removed` has {bot, id}):

    {id, bot, name, prompt, schedule, timezone, state, remember, next: [times], last: run or null}

`state` is scheduled, paused or completed. A run, as in the event `routine.run`:

    {id, seq, bot, routine, name, cause, due, started, finished, state, reason, detail, result,
     delivery, delivery_detail, missed, denied: [commands], tokens, calls, cost}

`cause` is schedule, catch_up or manual. `state` is queued, held, running, waiting, done, failed, interrupted,
stopped, or missed, which stands for `missed` times from `due` on. `delivery` is none, pending, delivered or
silent.
"""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query

from ..routines.editor import plan
from ..routines.forms import Edit, NewRoutine, Phrase
from ..store.database import Row
from .callers import TheTeam

router = APIRouter()
_ONE = "/bots/{name}/routines/{routine}"


@router.get("/routines")
async def list_all(team: TheTeam) -> Row:
    """`problems` says, by bot, why its routines cannot be read."""
    catalog = team.routines.catalog
    catalog.refresh_all()
    routines = [row for bot in team.roster.rows for row in catalog.rows(bot)]
    return {"routines": routines, "problems": catalog.problems, "seq": team.core.events.seq}


@router.get("/bots/{name}/routines")
async def list_of_bot(name: str, team: TheTeam) -> Row:
    team.routines.catalog.current(bot := team.roster.find(name))
    return {"routines": team.routines.catalog.rows(bot), "seq": team.core.events.seq}


@router.get("/bots/{name}/schedule")
async def preview(
    name: str, text: Phrase, team: TheTeam, timezone: Phrase | None = None, routine: str | None = None
) -> Row:
    """How a schedule would be read: {schedule, timezone, next, note}. `routine` is the id being edited."""
    return plan(team.core.profile(team.roster.find(name)), text, timezone, routine).shown()


@router.post("/bots/{name}/routines", status_code=201)
async def create(name: str, form: NewRoutine, team: TheTeam) -> Row:
    return await team.routines.editor.save(team.roster.find(name), None, form)


@router.get(_ONE)
async def show(name: str, routine: str, team: TheTeam) -> Row:
    bot, job = team.routines.catalog.find(name, routine)
    return team.routines.catalog.row(bot, job.id)


@router.patch(_ONE)
async def edit(name: str, routine: str, form: Edit, team: TheTeam) -> Row:
    """Also pauses and resumes, with `paused`."""
    return await team.routines.editor.save(*team.routines.catalog.find(name, routine), form)


@router.delete(_ONE)
async def delete(name: str, routine: str, team: TheTeam) -> Row:
    await team.routines.delete(*team.routines.catalog.find(name, routine))
    return {}


@router.post(f"{_ONE}/run", status_code=202)
async def run_now(name: str, routine: str, team: TheTeam) -> Row:
    run = team.routines.run_now(*team.routines.catalog.find(name, routine))
    return {"run": run, "seq": team.core.events.seq}


@router.post(f"{_ONE}/stop")
async def stop(name: str, routine: str, team: TheTeam) -> Row:
    return {"stopped": await team.routines.stop(*team.routines.catalog.find(name, routine))}


@router.get(f"{_ONE}/runs")
async def history(
    name: str,
    routine: str,
    team: TheTeam,
    before: Annotated[int | None, Query(ge=1, lt=1 << 62)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Row:
    """Newest first. `before` is a run's `seq`."""
    bot, job = team.routines.catalog.find(name, routine)
    runs = team.routines.runs
    found = runs.newest(bot, job.id, limit + 1, before)
    return {
        "runs": [runs.shown(run) for run in found[:limit]],
        "more": len(found) > limit,
        "seq": team.core.events.seq,
    }


@router.get("/routine-runs/{id}")
async def show_run(id: str, team: TheTeam) -> Row:
    return team.routines.runs.shown(team.routines.runs.get(id))
