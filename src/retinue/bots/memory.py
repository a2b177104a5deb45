"""Seeing and correcting what a bot remembers, with the routes for it."""

from __future__ import annotations

from dataclasses import dataclass

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from ..checks import Lines
from ..errors import Conflict, HermesError, RetinueError
from ..hermes import memories
from ..hermes.home import Home
from ..hermes.profiles import Profile
from ..workers.mirror import Mirror
from .directory import Directory


@dataclass(frozen=True)
class Memory:
    memory: list[str]  # About its work.
    user: list[str]  # About the owner.

    @classmethod
    def of(cls, profile: Profile) -> Memory:
        return cls(memories.read(profile, "memory"), memories.read(profile, "user"))


class MemoryEdit(BaseModel):
    """With no `old` it adds an entry, and with no `new` it deletes one."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    target: memories.Target
    old: Lines = Field("", description="The whole entry, as it was read")
    new: Lines = Field("", max_length=100_000)


def add_routes(api: APIRouter, home: Home, directory: Directory, mirror: Mirror) -> None:
    @api.get("/bots/{name}/memory")
    async def show_memory(name: str) -> Memory:
        return Memory.of(home.profile(directory.resolve_local(name)))

    @api.patch("/bots/{name}/memory")
    async def edit_memory(name: str, form: MemoryEdit) -> Memory:
        """The bot knows of the change from its next turn on."""
        home.refuse_newer(profile := home.profile(directory.resolve_local(name)))
        known = memories.read(profile, form.target)
        if not form.old and not form.new:
            raise RetinueError("The entry is empty. Type what the bot is to remember.")
        if form.old and form.old not in known:
            raise Conflict(
                "The bot has changed or deleted that entry since you read it. Look at its memory again."
            )
        try:
            await memories.change(profile, form.target, form.old, form.new)
        except HermesError as error:
            raise Conflict(f"{error} Reword or shorten it, or change another entry first.") from None
        mirror.rebuild_prompts(profile.name)
        return Memory.of(profile)
