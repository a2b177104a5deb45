"""Making, editing and deleting bots."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ..checks import Lines, ModelUrl, Word
from ..errors import Forbidden, RetinueError
from ..hermes import admin
from ..hermes.backend import Prompt
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile
from ..identifiers import RETINUE
from ..paths import standby_file
from ..text import one_line
from ..turns.core import Core
from ..turns.payloads import Introduction
from ..turns.turn import Origin, Source, Trust
from ..workers.pool import Pool
from . import models, projects, souls, switches
from .copying import copy_profile
from .directory import Directory
from .keys import ApiKey, copy_keys, shared_logins, written_keys
from .names import free_name, profile_name
from .projects import Project
from .roster import Bot, Roster
from .switches import KINDS, Switches

_INTRODUCE = (
    "[You have just been set up as a bot, and this is the start of your chat with the person you work for. "
    "Introduce yourself in two or three sentences: who you are and what you can help with. Use no tools.]"
)


class BotEdit(BaseModel):
    """Changes to a bot. What is left out stays as it is. An empty `model` goes back to the main profile's."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: str | None = Field(None, max_length=100)
    description: Lines | None = Field(None, max_length=2000)
    soul: Lines | None = Field(None, max_length=200_000)
    model: str | None = Field(None, max_length=200)
    provider: Word = ""
    base_url: ModelUrl = ""
    key: ApiKey = Field("", description="The key for the pinned model, for this bot alone")
    cwd: str | None = Field(None, max_length=4096, description="The folder to work in; empty for its own")
    worktree: bool | None = Field(None, description="Work in a git worktree of its own in that folder")
    skills: dict[str, bool] = {}
    toolsets: dict[str, bool] = {}
    mcp_servers: dict[str, bool] = {}

    @field_validator("title")
    @classmethod
    def _one_line(cls, title: str | None) -> str | None:
        return title and one_line(title)

    @property
    def switches(self) -> Switches:
        return {kind: getattr(self, kind) for kind in KINDS if getattr(self, kind)}


class NewBot(BotEdit):
    name: str = Field(max_length=100)
    clone_from: str | None = None
    empty: bool = Field(False, description="Without Hermes' bundled skills")
    copy_keys: bool = True
    machine: str | None = Field(None, description="Where to make it, if not here")


@dataclass(frozen=True, kw_only=True)
class BotDetails(Bot):
    soul: str | None  # None for a bot whose machine cannot be asked for it.
    workspace: str
    cwd: str  # The folder that was chosen for it, if any. Its worktree there is its `workspace`.
    worktree: bool


@dataclass(frozen=True)
class CreatedBot:
    """A new bot, and what it got of the keys."""

    bot: Bot
    introduction: str  # The turn in which it introduces itself.
    copied_keys: list[str]
    settings_with_keys: list[str]
    keys_left_out: list[str]
    shared_logins: list[str]


class BotService:
    def __init__(self, core: Core, home: Home, roster: Roster, directory: Directory, pool: Pool) -> None:
        self._core, self._home, self._roster, self._directory, self._pool = (
            core,
            home,
            roster,
            directory,
            pool,
        )
        core.prompts.register(Introduction, lambda turn, payload: Prompt(_INTRODUCE))

    def details(self, typed: str) -> BotDetails:
        profile = self._home.profile(self._directory.resolve_local(typed))
        project = Project.of(profile)
        return BotDetails(
            **vars(self._roster.bots[profile.name]),
            soul=profile.soul,
            workspace=str(profile.workspace),
            cwd=str(project.folder or ""),
            worktree=project.has_worktree,
        )

    async def abilities(self, typed: str | None) -> switches.Abilities:
        profile = self._home.profile(self._directory.resolve_local(typed)) if typed else None
        return await switches.abilities(profile, self._home.main)

    async def add(self, form: NewBot, notes: Mapping[str, str] | None = None) -> tuple[Profile, Profile]:
        """Make a bot that says nothing yet, and return its profile and the one that it was made from."""
        home = self._home
        if form.clone_from and form.empty:
            raise RetinueError("A bot is either a clone or empty. Choose one.")
        source = home.profile(self._directory.resolve_local(form.clone_from) if form.clone_from else MAIN)
        name = profile_name(form.name, self._roster.taken, home.hermes.reserved_names)
        form.title = form.title or one_line(form.name.removeprefix("@"))
        self._check_model(form, source)
        cloned = Project.of(source) if form.clone_from and source.name != MAIN else Project(None, False)
        project = await asyncio.to_thread(projects.plan, source, cloned, form.cwd, form.worktree)
        with self._roster.hide(name), ExitStack() as undo:
            await admin.call(home.root, "management.create_profile", name=name, skills=not form.empty)
            undo.callback(shutil.rmtree, home.profile(name).home)
            await self._copy_from(name, source, form)
            await self._apply(name, form)
            await asyncio.to_thread(projects.move_to, home.profile(name), project)
            if notes:
                home.profile(name).describe(**notes)
            undo.pop_all()
        return home.profile(name), source

    async def create(self, form: NewBot) -> CreatedBot:
        profile, source = await self.add(form)
        name, origin = profile.name, Origin(Source.RETINUE, Trust.TEAM)
        introduction = self._core.queue.add(name, name, Introduction(), origin, RETINUE)
        return CreatedBot(
            bot=self._roster.bots[name],
            introduction=introduction.id,
            copied_keys=sorted(profile.env),
            settings_with_keys=written_keys(profile.config),
            keys_left_out=sorted(source.env.keys() - profile.env.keys()),
            shared_logins=shared_logins(self._home.main),
        )

    async def _copy_from(self, name: str, source: Profile, form: NewBot) -> None:
        home, clone = self._home, bool(form.clone_from)
        await asyncio.to_thread(
            copy_profile, source, home.profile(name), clone=clone, keys=form.copy_keys, hermes=home.hermes
        )
        profile = home.profile(name)
        if clone:
            profile.describe(title=source.title, description=source.description, copy_keys=form.copy_keys)
            profile.describe(
                inherited=source.notes.get("inherited") if source.name != MAIN else models.choice(source)
            )
        else:
            profile.describe(copy_keys=form.copy_keys)
            souls.write(profile, "", home.hermes)
            models.inherit(home.profile(name), source, home.hermes)
            if not form.empty:
                await admin.call(profile.home, "management.seed_skills")
        if form.copy_keys:
            copy_keys(source, home.profile(name), home.hermes)

    async def duplicate(self, typed: str, name: str | None) -> CreatedBot:
        source = self._home.profile(self._directory.resolve_local(typed))
        if name:
            return await self.create(NewBot(name=name, clone_from=source.name))
        name = free_name(f"{source.name[:50]}-copy", self._roster.taken)
        return await self.create(
            NewBot(name=name, title=f"{source.title[:90]} (copy)", clone_from=source.name)
        )

    async def edit(self, typed: str, form: BotEdit) -> Bot:
        name = self._directory.resolve_local(typed)
        self._check_model(form, self._home.profile(name))
        self._home.refuse_newer(self._home.profile(name))
        if form.model == "" and name == MAIN:
            raise RetinueError("The main profile needs a model of its own. Name one.")
        project = None
        if form.cwd is not None or form.worktree is not None:
            profile = self._home.profile(name)
            project = await asyncio.to_thread(
                projects.plan, profile, Project.of(profile), form.cwd, form.worktree
            )
        await self._apply(name, form)
        if project:
            await asyncio.to_thread(projects.move_to, self._home.profile(name), project)
        self._roster.scan()
        return self._roster.bots[name]

    def _check_model(self, form: BotEdit, profile: Profile) -> None:
        if (form.provider or form.base_url) and not form.model:
            raise RetinueError("Name the model to use with that provider.")
        if form.key and (form.model == "" or not (form.model or models.is_pinned(profile))):
            raise RetinueError(
                "Name the model that the key is for. A bot that has no model of its own uses the main "
                "profile's key."
            )
        models.check_provider(form.provider, form.base_url, profile, self._home.hermes)

    async def _apply(self, name: str, form: BotEdit) -> None:
        home = self._home
        before, main = home.profile(name), home.main
        soul_is_ours = souls.is_ours(before, home.hermes)
        if form.soul:
            souls.check(form.soul, home.hermes)
        if form.switches:
            await switches.apply(
                await switches.checked(form.switches, before, main, home.hermes), before, main
            )
            if form.mcp_servers and before.notes.get("copy_keys"):
                copy_keys(main, home.profile(name), home.hermes)
        if form.model:
            models.pin(home.profile(name), form.model, form.provider, form.base_url)
            if before.notes.get("copy_keys"):
                copy_keys(main, home.profile(name), home.hermes)
        elif form.model == "":
            models.inherit(home.profile(name), main, home.hermes)
        if form.key:
            models.set_key(home.profile(name), form.key, home.hermes)
        if form.title or form.description is not None:
            before.describe(title=form.title, description=form.description)
        after = home.profile(name)
        if form.soul == "" or (soul_is_ours and form.soul in (None, before.soul.strip())):
            souls.write(after, "", home.hermes)
        elif form.soul:
            souls.write(after, form.soul, home.hermes)

    async def delete(self, typed: str) -> None:
        name = self._directory.resolve_local(typed)
        if name == MAIN:
            raise Forbidden("The main profile holds all the others and cannot be deleted.")
        with self._roster.hide(name):
            worktree = projects.worktree_of(self._home.profile(name))
            self._roster.dismiss(name)
            await self._pool.put_to_sleep([name])
            await admin.call(self._home.root, "management.delete_profile", name=name)
        if worktree and not standby_file(self._home.root).exists():  # Else the original works in it.
            await asyncio.to_thread(projects.remove_if_unused, worktree)
