"""Adding, reading, testing and removing a bot's skills."""

from __future__ import annotations

import asyncio
import base64
import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from ..errors import Conflict, HermesError, NotFound, RetinueError
from ..hermes import admin
from ..hermes.documents import Document, dig, mapping, read_text
from ..hermes.home import Home
from ..hermes.profiles import ENV, Profile
from . import skill_files, switches
from .skill_files import MAIN_FILE

_ON_GITHUB = re.compile(
    r"https://github\.com/([^/]+/[^/]+)/(?:tree|blob)/(?:main|master)/([^?#]+?)(?:/SKILL\.md|/)?"
)
_FILES_LISTED = 200
_REFUSALS = {
    "unreachable": (
        "Hermes could not fetch a skill from {source}. Check the name or the address, which must lead to a "
        "SKILL.md on a public site. Or download the skill, and add the file."
    ),
    "nameless": (
        "That is not a skill. A SKILL.md begins with a line `---`, then `name:` and "
        "`description:` lines, then `---` again."
    ),
    "shared": "{name} is in a folder that {bot} shares with others. Change it there, or switch it off.",
    "in_the_way": "{bot} has a folder of other skills named {name}. Give this skill another name.",
}


class NewSkill(BaseModel):
    """Give `source` or `files`."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    source: str = Field("", max_length=2000, description="Its name in Hermes' hub, or the URL of a SKILL.md")
    files: dict[str, Base64Bytes] = Field({}, description="A folder's files by path, a zip or a SKILL.md")
    replace: bool = Field(False, description="Replace the bot's skill of that name")
    accept: bool = Field(False, description="Add it though Hermes' scan advises caution")


@dataclass(frozen=True)
class Finding:
    severity: str
    file: str
    line: int
    description: str


@dataclass(frozen=True)
class SkillOutcome:
    """A skill whose name is `taken` needs `replace` to be added, and a `doubtful` one needs `accept`."""

    name: str
    outcome: Literal["added", "taken", "doubtful", "blocked"]
    findings: list[Finding]


@dataclass(frozen=True)
class SkillDetails:
    name: str
    text: str
    folder: str
    files: list[str]
    source: str  # Where in Hermes' hub or on the web it came from, if it did.


@dataclass(frozen=True)
class SkillTest:
    problem: str  # Why the bot cannot use it, if it cannot.
    verdict: str  # Of Hermes' scan: safe, caution or dangerous.
    findings: list[Finding]


@dataclass(frozen=True)
class HubSkill:
    name: str
    description: str
    source: str
    trust: str


def _missing(profile: Profile, name: str) -> NotFound:
    return NotFound(f"{profile.name} has no skill {name[:80]!r}. `retinue skills {profile.name}` lists them.")


def _in_hub_terms(source: str) -> str:
    """People copy the address of a skill's page on GitHub."""
    if found := _ON_GITHUB.fullmatch(source):
        return f"{found[1]}/{found[2]}"
    if "/" not in source:
        raise RetinueError(f"Give a skill's whole name or address. A search for {source[:80]!r} shows those.")
    return source


def origins(profile: Profile) -> tuple[list[str], list[str]]:
    """Of the skills that are on: the sources of those that were fetched, and the names of the bot's own."""
    folder, off = profile.home / "skills", switches.skills_off(profile)
    records: Document = {}
    with suppress(ValueError):
        records = mapping(json.loads(read_text(folder / ".hub" / "lock.json")), "installed")
    fetched = {
        name: str(dig(one, "identifier")) for name, one in records.items() if dig(one, "source") != "local"
    }
    bundled = {line.partition(":")[0] for line in read_text(folder / ".bundled_manifest").splitlines()}
    present = {
        path.parent.name
        for pattern in ("[!.]*", "[!.]*/*", "[!.]*/*/*")
        for path in folder.glob(f"{pattern}/{MAIN_FILE}")
    } - off
    return [fetched[name] for name in fetched if name in present], sorted(present - bundled - fetched.keys())


class Skills:
    """A bot's prompt follows its skills' files, so each change holds from its next turn."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._changing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def search(self, query: str) -> list[HubSkill]:
        if (found := await admin.call(self._home.root, "skills.search", query=query)) is None:
            raise HermesError("Hermes' list of skills cannot be fetched. Check the network, and try again.")
        return [HubSkill(**skill) for skill in found]

    async def show(self, profile: Profile, name: str) -> SkillDetails:
        if not (found := await admin.call(profile.home, "skills.show", name=name)):
            raise _missing(profile, name)
        folder = Path(found["folder"])
        files = [
            str(path.relative_to(folder)) for path in islice(skill_files.in_folder(folder), _FILES_LISTED)
        ]
        text = profile.secrets.hide(read_text(folder / MAIN_FILE))
        return SkillDetails(name, text, str(folder), files, found["source"])

    async def test(self, profile: Profile, name: str) -> SkillTest:
        if not (found := await admin.call(profile.home, "skills.check", name=name)):
            raise _missing(profile, name)
        problem = found["error"]
        if name in switches.skills_off(profile):
            problem = "It is switched off."
        elif found["needs"]:
            problem = f"It needs {', '.join(found['needs'])}. A key goes in {profile.home / ENV}."
        elif "skills" in (dig(profile.config, "agent", "disabled_toolsets") or ()):
            problem = "The bot's toolset `skills` is switched off, so it can open no skill."
        return SkillTest(problem, found["verdict"], [Finding(**one) for one in found["findings"]])

    async def add(self, profile: Profile, form: NewSkill) -> SkillOutcome:
        if bool(form.source) == bool(form.files):
            raise RetinueError("Give either the skill's name or address, or its files.")
        self._home.refuse_newer(profile)
        files = skill_files.arranged(form.files) if form.files else {}
        async with self._changing[profile.name]:
            done = await admin.call(
                profile.home,
                "skills.add",
                source=form.source and _in_hub_terms(form.source),
                files={name: base64.b64encode(data).decode() for name, data in files.items()},
                replace=form.replace,
                accept=form.accept,
            )
        name, outcome = done.get("name", ""), done["outcome"]
        if outcome in _REFUSALS:
            raise RetinueError(_REFUSALS[outcome].format(source=form.source, name=name, bot=profile.name))
        if outcome == "added" and name in switches.skills_off(profile):
            await switches.apply({"skills": {name: True}}, profile.fresh(), self._home.main)
        return SkillOutcome(name, outcome, [Finding(**one) for one in done.get("findings", ())])

    async def remove(self, profile: Profile, name: str) -> None:
        async with self._changing[profile.name]:
            outcome = await admin.call(profile.home, "skills.remove", name=name)
        if outcome == "missing":
            raise _missing(profile, name)
        if outcome == "shared":
            raise Conflict(_REFUSALS[outcome].format(name=name, bot=profile.name))
