"""Exporting and importing teams."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from ..bots import mcp_servers, projects
from ..bots.directory import Directory
from ..bots.projects import Project
from ..bots.roster import Roster
from ..bots.service import BotService, NewBot
from ..bots.skills import NewSkill, Skills
from ..errors import Conflict, HermesError, NotFound, RetinueError
from ..hermes import admin
from ..hermes.home import Home
from ..hermes.secrets import Secrets
from ..rooms.room import Rooms
from ..rooms.service import NewRoom, RoomService
from ..routines.editor import Editor, NewRoutine
from ..routines.webhooks import Webhooks
from ..store.settings import Settings
from . import file
from .exporting import ExportedTeam, Exporter
from .file import BotEntry
from .planning import ORIGIN, Plan, PlannedBot, Planner

_STARTERS = Path(__file__).with_name("starters")
_BOTS_AT_ONCE = 4


class TeamImport(BaseModel):
    """Give `text` or `starter`."""

    model_config = ConfigDict(extra="forbid")

    text: str = Field("", description="A team file")
    starter: str = Field("", max_length=100, description="The id of a starter team")
    folder: str = Field("", max_length=4096, description="For the bots that work in a project")
    tools: bool = Field(True, description="With the file's skills and MCP servers")


@dataclass(frozen=True)
class Starter:
    id: str
    name: str
    description: str
    bots: list[str]


@dataclass(frozen=True)
class ImportedTeam:
    bots: list[str]  # All of the team, as they are named here.
    notes: list[str]  # What is left to do.


def _starter_text(id: str) -> str:
    files = {path.stem: path for path in sorted(_STARTERS.glob("*.yaml"))}
    if id not in files:
        raise NotFound(f"There is no file or starter team {id!r}. The starters are {', '.join(files)}.")
    return files[id].read_text(encoding="utf-8")


@cache
def starters() -> list[Starter]:
    teams = {path.stem: file.read(_starter_text(path.stem)) for path in sorted(_STARTERS.glob("*.yaml"))}
    return [
        Starter(id, one.name, one.description, [bot.title for bot in one.bots]) for id, one in teams.items()
    ]


async def _for_each(bots: Iterable[PlannedBot], add: Callable[[PlannedBot], Awaitable[None]]) -> None:
    """A failure lets those that have begun finish, since a bot is made whole or not at all."""
    slots, failures = asyncio.Semaphore(_BOTS_AT_ONCE), list[str]()

    async def run(bot: PlannedBot) -> None:
        async with slots:
            try:
                if not failures:
                    await add(bot)
            except (RetinueError, OSError) as error:
                failures.append(f"The import stopped at {bot.entry.name}: {str(error).rstrip('.')}.")

    await asyncio.gather(*map(run, bots))
    if failures:
        raise Conflict(f"{failures[0]} What was added stays. Import the team again to add the rest.")


@dataclass(frozen=True)
class TeamFiles:
    home: Home
    settings: Settings
    roster: Roster
    directory: Directory
    bots: BotService
    skills: Skills
    rooms: Rooms
    room_service: RoomService
    editor: Editor
    webhooks: Webhooks

    def _exporter(self) -> Exporter:
        known = set(self.webhooks.secrets())
        for name in self.roster.bots:
            with suppress(RetinueError):
                known.update(self.home.profile(name).secrets.values)
        return Exporter(self.home, self.rooms.all(), self.settings.zone(), Secrets(known))

    def export(self, typed: Sequence[str]) -> ExportedTeam:
        """With no names, every bot on this machine."""
        named = list(dict.fromkeys(map(self.directory.resolve_local, typed)))
        return self._exporter().export([*named] or sorted(self.roster.bots))

    async def plan(self, form: TeamImport) -> Plan:
        team = await asyncio.to_thread(file.read, _starter_text(form.starter) if form.starter else form.text)
        persona, zone = self._exporter().persona, self.settings.zone()
        planner = Planner(team, self.home, self.roster.taken, self.rooms.all(), zone, persona)
        plan = planner.plan(with_tools=form.tools)
        kinds = {bot.entry.project for bot in plan.bots if bot.is_new and bot.entry.project}
        if form.folder and kinds:
            nowhere = Project(None, False)
            await asyncio.to_thread(projects.plan, self.home.main, nowhere, form.folder, "worktree" in kinds)
        return plan

    async def _screen(self, plan: Plan) -> None:
        """Have Hermes refuse now what it would refuse half-way."""
        entries = [bot.entry for bot in plan.bots]
        servers = {f"{name} of {bot.name}": one for bot in entries for name, one in bot.mcp_servers.items()}
        await mcp_servers.screen(self.home.main, servers)
        prompts = {
            f"the routine {one.name!r} of {bot.name}": one.prompt for bot in entries for one in bot.routines
        }
        try:
            if prompts:
                await admin.call(self.home.root, "cron_jobs.screen", prompts=prompts)
        except HermesError as error:
            raise RetinueError(f"Nothing was added. {error}") from None

    async def _add_bot(self, bot: PlannedBot, folder: str) -> None:
        entry = bot.entry
        place = {"cwd": folder, "worktree": entry.project == "worktree"} if folder and entry.project else {}
        given = entry.model_dump(include={"name", "title", "description", "soul", "toolsets", "model"})
        form = NewBot.model_validate({name: value for name, value in given.items() if value} | place)
        await self.bots.add(form, notes={ORIGIN: bot.origin})

    async def _add_tools(self, entry: BotEntry, notes: list[str]) -> None:
        for name, given in entry.mcp_servers.items():
            server = given.with_own_variables(entry.name, name)
            mcp_servers.save(self.home.profile(entry.name), name, server, enabled=not server.variables())
            if server.variables():
                notes.append(f"The MCP server {name} of {entry.name} stays off until you enter its keys.")
        for source in entry.skills:
            try:
                done = await self.skills.add(self.home.profile(entry.name), NewSkill(source=source))
                if done.outcome not in ("added", "taken"):
                    notes.append(f"{entry.name} lacks the skill {source}, to which Hermes' scan objects.")
            except RetinueError as error:
                notes.append(f"{entry.name} lacks a skill. {error}")

    async def add(self, plan: Plan, folder: str) -> ImportedTeam:
        """Carry out a plan. Each step is whole, so after a failure or a crash a second import finishes it."""
        notes: list[str] = []

        async def equip(bot: PlannedBot) -> None:
            await self._add_tools(bot.entry, notes)
            forms = [
                NewRoutine(**one.model_dump(exclude_defaults=True), paused=True) for one in bot.entry.routines
            ]
            saved = await self.editor.add_all(bot.entry.name, forms)
            notes.extend([f"{routine.name}: {routine.note}" for routine in saved if routine.note])

        await self._screen(plan)
        await _for_each((bot for bot in plan.bots if bot.is_new), lambda bot: self._add_bot(bot, folder))
        for room in plan.rooms:
            if room.is_new:
                self.room_service.create(NewRoom(**room.entry.model_dump()))
        await _for_each(plan.bots, equip)
        if any(bot.entry.routines for bot in plan.bots):
            notes.append("The new routines are paused. Read each, and resume those that you want.")
        return ImportedTeam([bot.entry.name for bot in plan.bots], notes)
