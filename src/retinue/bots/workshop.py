"""Making, editing and deleting bots."""

from __future__ import annotations

import asyncio
import shutil
from contextlib import ExitStack

from ..errors import Forbidden, RetinueError
from ..hermes import admin
from ..hermes.backend import Prompt
from ..hermes.profiles import MAIN, Profile
from ..store.database import Row
from ..turns.core import Core
from ..turns.turn import RETINUE
from . import models, souls, switches
from .copying import copy_profile
from .forms import Edit, NewBot
from .keys import copy_keys, shared_logins, written_keys
from .names import free_name, profile_name
from .roster import Roster

_INTRODUCE = (
    "[You have just been set up as a bot, and this is the start of your chat with the person you work for. "
    "Introduce yourself in two or three sentences: who you are and what you can help with. Use no tools.]"
)


class Workshop:
    def __init__(self, core: Core, roster: Roster) -> None:
        self._core, self._roster = core, roster
        core.hooks.prompts["introduction"] = lambda _: Prompt(_INTRODUCE)

    async def create(self, form: NewBot) -> Row:
        """Returns the bot's row, the turn in which it introduces itself, and what it got of the keys."""
        core = self._core
        if form.clone_from and form.empty:
            raise RetinueError("A bot is either a clone or empty. Choose one.")
        source = core.profile(self._roster.find(form.clone_from) if form.clone_from else MAIN)
        name = profile_name(form.name, self._roster.taken)
        form.title = form.title or " ".join(form.name.removeprefix("@").split())
        self._check_model(form, source)
        with self._roster.withhold(name), ExitStack() as undo:
            await admin.call(core.root, "management.create_profile", name=name, skills=not form.empty)
            undo.callback(shutil.rmtree, core.profile(name).home)
            await self._furnish(name, source, form)
            await self._apply(name, form)
            undo.pop_all()
        introduction = core.queue.add(name, name, "introduction", RETINUE, "")
        copied = sorted(core.profile(name).env)
        return {
            "bot": self._roster.rows[name],
            "introduction": introduction.id,
            "copied_keys": copied,
            "settings_with_keys": written_keys(core.profile(name).config),
            "keys_left_out": sorted(source.env.keys() - copied),
            "shared_logins": shared_logins(core.profile(MAIN)),
        }

    async def _furnish(self, name: str, source: Profile, form: NewBot) -> None:
        core, clone = self._core, bool(form.clone_from)
        await asyncio.to_thread(
            copy_profile, source, core.profile(name), clone=clone, keys=form.copy_keys, hermes=core.hermes
        )
        profile = core.profile(name)
        if clone:
            profile.describe(title=source.title, description=source.description, copy_keys=form.copy_keys)
            profile.describe(
                inherited=source.notes.get("inherited") if source.name != MAIN else models.choice(source)
            )
        else:
            profile.describe(copy_keys=form.copy_keys)
            souls.write(profile, "", core.hermes)
            models.inherit(core.profile(name), source, core.hermes)
            if not form.empty:
                await admin.call(profile.home, "management.seed_skills")
        if form.copy_keys:
            copy_keys(source, core.profile(name), core.hermes)

    async def duplicate(self, typed: str, name: str | None) -> Row:
        source = self._core.profile(self._roster.find(typed))
        if name:
            return await self.create(NewBot(name=name, clone_from=source.name))
        name = free_name(f"{source.name[:50]}-copy", self._roster.taken)
        return await self.create(
            NewBot(name=name, title=f"{source.title[:90]} (copy)", clone_from=source.name)
        )

    async def edit(self, typed: str, form: Edit) -> Row:
        name = self._roster.find(typed)
        self._check_model(form, self._core.profile(name))
        admin.refuse_newer(self._core.profile(name), self._core.hermes)
        if form.model == "" and name == MAIN:
            raise RetinueError("The main profile needs a model of its own. Name one.")
        await self._apply(name, form)
        self._roster.scan()
        return self._roster.rows[name]

    def _check_model(self, form: Edit, profile: Profile) -> None:
        if (form.provider or form.base_url) and not form.model:
            raise RetinueError("Name the model to use with that provider.")
        models.check_provider(form.provider, form.base_url, profile, self._core.hermes)

    async def _apply(self, name: str, form: Edit) -> None:
        core = self._core
        before, main = core.profile(name), core.profile(MAIN)
        soul_is_ours = souls.is_ours(before, core.hermes)
        if text := form.soul or (soul_is_ours and form.description):
            souls.check(text, core.hermes)
        if form.switches:
            await switches.apply(
                await switches.checked(form.switches, before, main, core.hermes), before, main
            )
            if form.mcp_servers and before.notes.get("copy_keys"):
                copy_keys(main, core.profile(name), core.hermes)
        if form.model:
            models.pin(core.profile(name), form.model, form.provider, form.base_url)
        elif form.model == "":
            models.inherit(core.profile(name), main, core.hermes)
        if form.title or form.description is not None:
            before.describe(title=form.title, description=form.description)
        after = core.profile(name)
        if form.soul == "" or (soul_is_ours and form.soul in (None, before.soul.strip())):
            souls.write(after, "", core.hermes)
        elif form.soul:
            souls.write(after, form.soul, core.hermes)

    async def delete(self, typed: str) -> None:
        name = self._roster.find(typed)
        if name == MAIN:
            raise Forbidden("The main profile holds all the others and cannot be deleted.")
        with self._roster.withhold(name):
            self._roster.dismiss(name)
            await self._core.pool.put_to_sleep([name])
            await admin.call(self._core.root, "management.delete_profile", name=name)
