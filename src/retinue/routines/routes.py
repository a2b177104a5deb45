"""Routes for routines and their runs. A routine is named by its id or its name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request

from ..access.owner import OWNER, require_owner
from ..bots.directory import Directory
from ..hermes.cron import Job
from ..store.events import Empty, Events
from .catalog import Catalog, Routine
from .editor import Editor, NewRoutine, Phrase, RoutineEdit, SavedRoutine, SchedulePreview
from .runs import Runs, RunView
from .service import RoutineService
from .webhooks import PATH, Accepted, Webhook, Webhooks

_ONE = "/bots/{name}/routines/{routine}"


@dataclass(frozen=True)
class RoutineList:
    routines: list[Routine]
    seq: int


@dataclass(frozen=True)
class AllRoutines(RoutineList):
    problems: dict[str, str]  # By bot: why its routines cannot be read.


@dataclass(frozen=True)
class QueuedRun:
    run: RunView
    seq: int


@dataclass(frozen=True)
class StoppedRuns:
    stopped: int


@dataclass(frozen=True)
class RunPage:
    runs: list[RunView]
    more: bool
    seq: int


def add_routes(
    api: APIRouter,
    events: Events,
    directory: Directory,
    catalog: Catalog,
    runs: Runs,
    editor: Editor,
    service: RoutineService,
    webhooks: Webhooks,
) -> None:
    async def save(bot: str, job: Job | None, form: RoutineEdit, request: Request) -> SavedRoutine:
        if not form.needs_owner or (job and job.is_webhook):
            return await editor.save(bot, job, form)
        await require_owner(request)
        saved = await editor.save(bot, job, form)
        return replace(saved, webhook=webhooks.of(*catalog.find(bot, saved.id), str(request.base_url)))

    @api.get("/routines")
    async def list_all_routines() -> AllRoutines:
        catalog.refresh_all()
        routines = [routine for bot in sorted(catalog.jobs) for routine in catalog.of_bot(bot)]
        return AllRoutines(routines, events.seq, catalog.problems)

    @api.get("/bots/{name}/routines")
    async def list_routines(name: str) -> RoutineList:
        catalog.current(bot := directory.resolve_local(name))
        return RoutineList(catalog.of_bot(bot), events.seq)

    @api.get("/bots/{name}/schedule")
    async def preview_schedule(
        name: str, text: Phrase, timezone: Phrase | None = None, routine: str | None = None
    ) -> SchedulePreview:
        """How a schedule would be read. `routine` is the id of the one that is being edited."""
        return editor.preview(directory.resolve_local(name), text, timezone, routine)

    @api.post("/bots/{name}/routines", status_code=201)
    async def create_routine(name: str, form: NewRoutine, request: Request) -> SavedRoutine:
        """The schedule "on webhook" needs the owner."""
        return await save(directory.resolve_local(name), None, form, request)

    @api.put("/bots/{name}/routines/timezone")
    async def move_routines(name: str, timezone: Annotated[Phrase | None, Body(embed=True)] = None) -> Empty:
        """Put the bot in this time zone, or in the owner's. All its routines keep their times of day."""
        editor.move(directory.resolve_local(name), timezone)
        return Empty()

    @api.get(_ONE)
    async def show_routine(name: str, routine: str) -> Routine:
        bot, job = catalog.find(name, routine)
        return catalog.get(bot, job.id)

    @api.patch(_ONE)
    async def edit_routine(name: str, routine: str, form: RoutineEdit, request: Request) -> SavedRoutine:
        """This also pauses and resumes it, with `paused`."""
        return await save(*catalog.find(name, routine), form, request)

    @api.delete(_ONE)
    async def delete_routine(name: str, routine: str) -> Empty:
        await service.delete(*catalog.find(name, routine))
        return Empty()

    @api.post(f"{_ONE}/run", status_code=202)
    async def run_routine(name: str, routine: str) -> QueuedRun:
        return QueuedRun(service.run_now(*catalog.find(name, routine)), events.seq)

    @api.post(f"{_ONE}/stop")
    async def stop_routine(name: str, routine: str) -> StoppedRuns:
        return StoppedRuns(await service.stop(*catalog.find(name, routine)))

    @api.post(f"{_ONE}/webhook", dependencies=OWNER)
    async def show_webhook(
        name: str, routine: str, request: Request, rotate: Annotated[bool, Body(embed=True)] = False
    ) -> Webhook:
        """The routine's address and secret. With `rotate`, a new secret replaces the old one."""
        return webhooks.of(*catalog.find(name, routine), str(request.base_url), rotate=rotate)

    @api.get(f"{_ONE}/runs")
    async def list_runs(
        name: str,
        routine: str,
        before: Annotated[int | None, Query(ge=1, lt=1 << 62)] = None,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
    ) -> RunPage:
        """The newest runs first. `before` is a run's `seq`."""
        bot, job = catalog.find(name, routine)
        found = runs.newest(bot, job.id, limit + 1, before)
        return RunPage(runs.views(found[:limit]), len(found) > limit, events.seq)

    @api.get("/routine-runs/{id}")
    async def show_run(id: str) -> RunView:
        return runs.view(runs.get(id))


def add_public_routes(api: APIRouter, webhooks: Webhooks) -> None:
    @api.post(PATH + "{id}", status_code=202)
    async def receive_delivery(id: str, request: Request) -> Accepted:
        return webhooks.receive(id, request.headers, await request.body())
