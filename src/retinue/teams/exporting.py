"""Describing bots, with their rooms and routines, as a team file that is safe to pass on."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from ..bots import mcp_servers, models, skills, souls, switches
from ..bots.mcp_settings import McpSettings, variable_name
from ..bots.names import free_name
from ..bots.projects import Project
from ..bots.redaction import Redactor
from ..errors import Conflict, NotFound, RetinueError, TooLarge
from ..hermes import cron
from ..hermes.cron import Job
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile
from ..hermes.secrets import HIDDEN, Secrets
from ..rooms.room import Room
from ..routines import triggers
from ..zones import agree
from . import file
from .file import BotEntry, RoomEntry, RoutineEntry, TeamFile


@dataclass(frozen=True)
class ExportedTeam:
    text: str
    notes: list[str]  # What was left out.


class Exporter:
    """One export. `secrets` are the keys that are known, besides those that can be told by their looks."""

    def __init__(self, home: Home, rooms: Sequence[Room], zone: ZoneInfo | None, secrets: Secrets) -> None:
        self._home, self._all_rooms, self._zone, self._secrets = home, rooms, zone, secrets
        self._rooms: dict[str, RoomEntry] = {}
        self._notes: list[str] = []

    def _text(self, text: str, place: str) -> str:
        if (shared := Redactor(self._secrets).prose(text)) != text:
            self._notes.append(f"Something that looks like a key is replaced by {HIDDEN} in {place}.")
        return shared.strip()

    def _server(self, server: McpSettings) -> McpSettings:
        taken: set[str] = set()

        def placeholder(word: str) -> str:
            taken.add(name := free_name(variable_name(word) or "KEY", taken))
            return f"${{{variable_name(name)}}}"

        shared = server.with_variables(lambda name: f"${{{re.sub(r'^MCP_.*__', '', name)}}}")
        taken.update(shared.variables())
        shared = shared.redacted(Redactor(self._secrets, placeholder))
        at_home = re.compile(rf"(?<![^=]){re.escape(str(Path.home()))}(?=/|$)")
        shared.command, *shared.args = (at_home.sub("${HOME}", one) for one in (shared.command, *shared.args))
        return shared

    def _servers(self, profile: Profile) -> dict[str, McpSettings]:
        servers = {}
        for name, server in mcp_servers.stored(profile).items():
            if not server:
                self._notes.append(
                    f"The MCP server {name} of {profile.name} cannot be read, and is left out."
                )
            elif mcp_servers.is_enabled(profile, name):
                servers[re.sub(r"(?a)[^\w.-]", "_", name)] = self._server(server)
        return servers

    def _skills(self, profile: Profile) -> list[str]:
        fetched, own = skills.origins(profile)
        if own:
            self._notes.append(
                f"These skills of {profile.name} exist only here, and are left out: {', '.join(own)}."
            )
        return [self._text(source, f"a skill's address of {profile.name}") for source in fetched]

    def _schedule(self, job: Job) -> str | None:
        """In words that an import reads as the same schedule."""
        rule = {name: value for name, value in job.schedule.items() if name != "display"}
        for words in (job.schedule.get("display"), rule.get("expr"), f"every {rule.get('minutes')} minutes"):
            with suppress(RetinueError):
                if words and rule.items() <= triggers.read_schedule(str(words), datetime.now()).items():
                    return str(words)
        return None

    def _routine(self, profile: Profile, job: Job) -> RoutineEntry | None:
        place, schedule = f"the routine {job.name!r} of {profile.name}", self._schedule(job)
        why = ""
        if job.schedule.get("kind") == "once":
            why = "it runs only once"
        elif job.own_script or (job.watched and not job.schedule.get("watch")) or not job.prompt.strip():
            why = "it needs a script, a monitor or a skill that was set in Hermes"
        elif job.room and job.room not in self._rooms:
            why = "its room is not in the file"
        if why or not schedule:
            self._notes.append(
                f"The file lacks {place}, because {why or 'its schedule cannot be put in words'}."
            )
            return None
        zone = cron.zone_of(profile)
        has_own_zone = zone and job.schedule.get("kind") == "cron" and not agree(zone, self._zone)
        return RoutineEntry(
            name=self._text(job.name, place)[:100],
            schedule=self._text(schedule, place),
            timezone=zone.key if zone and has_own_zone else None,
            room=self._rooms[job.room].name if job.room else "",
            remember=job.remembers,
            prompt=self._text(job.prompt, place),
        )

    def persona(self, profile: Profile) -> BotEntry:
        """Who the bot is, without what it has or does."""
        name, is_default = profile.name, souls.is_default(profile, self._home.hermes)
        return BotEntry(
            name=name,
            title="" if profile.title == name else self._text(profile.title, f"the title of {name}")[:90],
            description=self._text(profile.description, f"the description of {name}")[:2000],
            soul="" if is_default else self._text(profile.soul, f"the SOUL.md of {name}"),
        )

    def _bot(self, profile: Profile) -> BotEntry:
        """The main profile is each person's own, so only its routines go along."""
        entry = BotEntry(name=MAIN) if profile.name == MAIN else self.persona(profile)
        jobs = [job for job in cron.read_jobs(profile.home) if job.is_routine_of(profile.name)]
        for routine in filter(None, (self._routine(profile, job) for job in jobs)):
            routine.name = file.free_title(routine.name, [other.name for other in entry.routines])
            entry.routines.append(routine)
        if profile.name != MAIN:
            if models.is_pinned(profile) and models.choice(profile) != models.choice(self._home.main):
                entry.provider, entry.model = profile.provider, profile.model
            if (project := Project.of(profile)).folder:
                entry.project = "worktree" if project.has_worktree else "folder"
            entry.toolsets = switches.chosen_toolsets(profile, self._home.hermes)
            entry.skills, entry.mcp_servers = self._skills(profile), self._servers(profile)
        return entry

    def _choose_rooms(self, names: Collection[str]) -> None:
        for room in self._all_rooms:
            if len(members := [name for name in room.members if name in names]) < 2:
                continue
            if others := [name for name in room.members if name not in names]:
                self._notes.append(f"The room {room.name!r} is exported without {', '.join(others)}.")
            limits = {name: getattr(room, name) for name in ("max_rounds", "max_messages")}
            changed = {name: value for name, value in limits.items() if value != getattr(Room, name)}
            self._rooms[room.id] = RoomEntry(name=room.name, members=members, **changed)

    def export(self, names: Sequence[str]) -> ExportedTeam:
        self._choose_rooms(set(names))
        in_rooms, bots = {name for room in self._rooms.values() for name in room.members}, []
        for name in names:
            try:
                entry = self._bot(self._home.profile(name))
            except ValidationError:
                raise Conflict(
                    f"{name} has a text that is too long for a team file. Export the others."
                ) from None
            if name != MAIN or entry.routines or MAIN in in_rooms:
                bots.append(entry)
        if not bots:
            raise NotFound("There is no bot to export besides the main one. Make one first.")
        notes = list(dict.fromkeys(self._notes))
        team = TeamFile.model_construct(bots=bots, rooms=list(self._rooms.values()))
        if len(bots) > file.MOST_BOTS or len((text := file.write(team)).encode()) > file.MOST_CHARACTERS:
            raise TooLarge(
                f"A team file can have {file.MOST_BOTS} bots and 1 MB. Export fewer bots at a time."
            )
        return ExportedTeam(text, notes)
