"""Working out what an import would add. An import never changes a bot, a room or a routine that is there."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from ..bots import mcp_servers, skills, souls
from ..bots.mcp_settings import McpSettings
from ..bots.names import free_name, profile_name
from ..errors import RetinueError
from ..hermes import cron
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile, digest
from ..rooms.room import Room
from ..routines import triggers
from ..zones import find_zone
from .file import BotEntry, RoomEntry, RoutineEntry, TeamFile, free_title, name_key

ORIGIN = "team_entry"  # The note by which a later import knows a bot that an earlier one has added.


@dataclass(frozen=True)
class PlannedServer:
    name: str
    runs: str  # Its whole command with its variables, or its URL with its headers.
    needs: list[str]  # The keys that it waits for.


@dataclass(frozen=True)
class PlannedBot:
    """The entry has the bot's name here, and only the parts that the bot lacks."""

    is_new: bool
    origin: str
    entry: BotEntry
    servers: list[PlannedServer]


@dataclass(frozen=True)
class PlannedRoom:
    is_new: bool
    entry: RoomEntry


@dataclass
class Plan:
    name: str
    description: str
    bots: list[PlannedBot] = field(default_factory=list)
    rooms: list[PlannedRoom] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_empty: bool = True  # All of it is here already.
    needs_owner: bool = False  # It has skills, MCP servers or a webhook.


def _described(name: str, server: McpSettings) -> PlannedServer:
    variables = [f"{variable}={shlex.quote(value)}" for variable, value in server.env.items()]
    headers = [f"({header}: {value})" for header, value in server.headers.items()]
    return PlannedServer(name, " ".join([*variables, server.line(), *headers]), server.variables())


class Planner:
    """Plans one import. `persona` gives what an export would say of a bot."""

    def __init__(
        self,
        team: TeamFile,
        home: Home,
        taken: set[str],
        rooms: Sequence[Room],
        zone: ZoneInfo | None,
        persona: Callable[[Profile], BotEntry],
    ) -> None:
        self._team, self._home, self._taken, self._rooms = team, home, set(taken), rooms
        self._zone, self._persona = zone, persona
        self._plan = Plan(team.name, team.description)
        self._imported: dict[str, str] = {}
        self._titles: list[str] = []
        for profile in map(home.profile, sorted(taken)):
            with suppress(RetinueError):  # The roster shows what is wrong with it.
                self._imported.setdefault(str(profile.notes.get(ORIGIN)), profile.name)
                self._titles.append(profile.title)

    def _origin(self, entry: BotEntry) -> str:
        """A team with no name can be told from another only by what its bots are."""
        team = name_key(self._team.name) or [entry.title, entry.description, entry.soul]
        return digest([team, name_key(entry.name)])

    def _existing(self, entry: BotEntry) -> str | None:
        """The bot that an earlier import made of the entry, or from which the entry was exported."""
        if name_key(entry.name) == MAIN:
            return MAIN
        if self._origin(entry) in self._imported or entry.name not in self._taken:
            return self._imported.get(self._origin(entry))
        with suppress(RetinueError, ValueError):
            here = self._persona(self._home.profile(entry.name))
            if (here.title, here.description, here.soul) == (entry.title, entry.description, entry.soul):
                return entry.name
        return None

    def _choose_names(self, existing: Mapping[str, str | None]) -> dict[str, str]:
        reserved = self._home.hermes.reserved_names
        wanted = {name: profile_name(name, (), reserved) for name, known in existing.items() if not known}
        names = {name: known for name, known in existing.items() if known}
        # One whose name is free has the first claim to it.
        for name in sorted(wanted, key=lambda name: wanted[name] in self._taken):
            is_taken = wanted[name] in self._taken
            names[name] = free_name(wanted[name][:58], self._taken) if is_taken else wanted[name]
            self._taken.add(names[name])
            if is_taken:
                self._plan.notes.append(
                    f"You have another bot named {wanted[name]}, so this one is {names[name]}."
                )
        return names

    def _room(self, entry: RoomEntry, names: Mapping[str, str]) -> PlannedRoom:
        members = [names[member] for member in entry.members]
        numbered = re.compile(rf"{re.escape(name_key(entry.name))}( \d+)?")
        for room in self._rooms:
            if numbered.fullmatch(name_key(room.name)) and len(set(members) & set(room.members)) >= 2:
                return PlannedRoom(
                    False, entry.model_copy(update={"name": room.name, "members": room.members})
                )
        taken = [*(room.name for room in self._rooms), *(room.entry.name for room in self._plan.rooms)]
        return PlannedRoom(
            True, entry.model_copy(update={"name": free_title(entry.name, taken), "members": members})
        )

    def _check_routine(self, bot: str, routine: RoutineEntry) -> None:
        try:
            zone = find_zone(routine.timezone) if routine.timezone else self._zone
            schedule = triggers.read_schedule(routine.schedule, datetime.now(zone))
        except RetinueError as error:
            raise RetinueError(f"In the routine {routine.name!r} of {bot}: {error}") from None
        if routine.room and schedule.get("watch"):
            raise RetinueError(f"The routine {routine.name!r} watches a page, so it cannot post in a room.")
        self._plan.needs_owner |= bool(schedule.get("webhook"))

    def _fit_new(self, entry: BotEntry) -> None:
        """Make a new bot's entry fit this machine."""
        hermes, notes = self._home.hermes, self._plan.notes
        try:
            souls.check(entry.soul, hermes)
        except RetinueError as error:
            raise RetinueError(f"In the soul of {entry.name}: {error}") from None
        self._titles.append(title := free_title(entry.title, self._titles))
        entry.title = title
        if (
            entry.model and entry.provider not in ("", self._home.main.provider)
        ) or entry.provider.startswith("custom"):
            notes.append(f"{entry.name} will use your main model, not {entry.model} from {entry.provider}.")
            entry.model = ""
        entry.provider = ""
        if unknown := sorted(entry.toolsets.keys() - set(hermes.toolsets)):
            notes.append(f"This Hermes has no toolset {', '.join(unknown)} to switch for {entry.name}.")
        entry.toolsets = {name: on for name, on in entry.toolsets.items() if name not in unknown}

    def _without_what_it_has(self, entry: BotEntry, origin: str) -> None:
        profile = self._home.profile(entry.name)
        has = {name_key(job.name) for job in cron.read_jobs(profile.home)}
        entry.routines = [routine for routine in entry.routines if name_key(routine.name) not in has]
        is_ours = profile.notes.get(ORIGIN) == origin
        servers, fetched = mcp_servers.stored(profile), skills.origins(profile)[0]
        entry.mcp_servers = {
            name: one for name, one in entry.mcp_servers.items() if is_ours and name not in servers
        }
        entry.skills = [source for source in entry.skills if is_ours and source not in fetched]

    def plan(self, *, with_tools: bool) -> Plan:
        """Without tools, it leaves out the file's skills and MCP servers."""
        team, plan = self._team, self._plan
        existing = {entry.name: self._existing(entry) for entry in team.bots}
        names = self._choose_names(existing)
        handles = {name_key(name): new for name, new in names.items()}

        def mentioning(text: str) -> str:
            return re.sub(r"(?<![\w@])@([\w-]+)", lambda at: f"@{handles.get(name_key(at[1]), at[1])}", text)

        rooms = {}
        for room in team.rooms:
            plan.rooms.append(planned := self._room(room, names))
            rooms[name_key(room.name)] = planned.entry.name
        for given in team.bots:
            entry, is_new = given.model_copy(deep=True), not existing[given.name]
            entry.name, entry.title = names[given.name], given.title or given.name.removeprefix("@")
            entry.description, entry.soul = mentioning(entry.description), mentioning(entry.soul)
            if is_new:
                self._fit_new(entry)
            else:
                self._without_what_it_has(entry, self._origin(given))
            if not with_tools:
                entry.skills, entry.mcp_servers = [], {}
            for routine in entry.routines:
                self._check_routine(given.name, routine)
                routine.prompt, routine.room = (
                    mentioning(routine.prompt),
                    rooms.get(name_key(routine.room), ""),
                )
            servers = [_described(*server) for server in entry.mcp_servers.items()]
            plan.bots.append(PlannedBot(is_new, self._origin(given), entry, servers))
            plan.needs_owner |= bool(servers or entry.skills)
            plan.is_empty &= not (is_new or entry.routines or servers or entry.skills)
        plan.is_empty &= not any(room.is_new for room in plan.rooms)
        return plan
