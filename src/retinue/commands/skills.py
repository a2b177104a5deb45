"""The commands that a bot has from its skills."""

from __future__ import annotations

import asyncio
import os

from ..hermes.profiles import Profile, file_stamp
from ..workers.starter import Starter


def _stamp(profile: Profile) -> object:
    """A value that changes with the profile's skills. What else their folders hold is not looked at."""
    files = []
    for folder, subfolders, names in os.walk(profile.home / "skills"):
        if "SKILL.md" in names:
            files.append(f"{folder}/SKILL.md")
            subfolders.clear()
    return profile.stamp, files, file_stamp(*files)


class SkillCommands:
    """Hermes lists them, which takes a process. So a bot's list is kept until its skills change."""

    def __init__(self, starter: Starter) -> None:
        self._starter = starter
        self._known: dict[str, tuple[object, dict[str, str]]] = {}

    async def listing(self, profile: Profile, *, afresh: bool = False) -> dict[str, str]:
        """What each is for, by its command."""
        stamp, known = await asyncio.to_thread(_stamp, profile), self._known.get(profile.name)
        if afresh or not known or known[0] != stamp:
            commands = await self._starter.ask(profile, "skill_commands.listing")
            known = self._known[profile.name] = stamp, commands
        return known[1]

    async def has(self, profile: Profile, command: str) -> bool:
        """A new skill in a folder outside the profile is found only by asking again."""
        was_known = profile.name in self._known
        if command in await self.listing(profile):
            return True
        return was_known and command in await self.listing(profile, afresh=True)
