"""The format of a team file, and errors that say where a hand-written one is wrong."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString, walk_tree

from ..bots.mcp_settings import McpSettings, ServerName
from ..checks import Lines, Word, comparable, in_our_words, unfenced, without_empty
from ..errors import RetinueError, TooLarge
from ..rooms.service import Name as RoomName
from ..routines.editor import Name, Phrase, Task

MOST_CHARACTERS, MOST_BOTS = 1 << 20, 200
_HEADING = "# A team for Retinue. Add it with `retinue import FILE`, or with Add a team in the web app.\n"
_DEEPEST = 12
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]")
_HASH_IN_TEXT = re.compile(r" #\w")
_LOOKALIKES = re.compile(r"^ *[\t\xa0]|:\xa0", re.MULTILINE)


def _as_list(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]


def name_key(name: str) -> str:
    """How the parts of a file refer to each other."""
    return comparable(name).removeprefix("@")


def free_title(title: str, taken: Iterable[str]) -> str:
    """`Standup`, or else `Standup 2`."""
    keys = set(map(name_key, taken))
    return next(one for n in count(1) if name_key(one := f"{title[:90]} {n}" if n > 1 else title) not in keys)


def _check_unique(names: Iterable[str], what: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name_key(name) in seen:
            raise RetinueError(f"The team file has two {what} named {name!r}. Rename one of them.")
        seen.add(name_key(name))


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, given: object) -> object:
        return without_empty(given)


class RoutineEntry(_Entry):
    name: Name
    schedule: Phrase
    timezone: Phrase | None = None
    room: str = ""
    remember: bool = True
    prompt: Task


class BotEntry(_Entry):
    name: Name
    title: str = Field("", max_length=90)
    description: Lines = Field("", max_length=2000)
    provider: Word = ""
    model: str = Field("", max_length=200)
    project: Literal["folder", "worktree"] | None = None
    toolsets: dict[Word, bool] = {}
    skills: Names = Field([], max_length=200)
    mcp_servers: dict[ServerName, McpSettings] = Field({}, max_length=50)
    soul: Lines = Field("", max_length=200_000)
    routines: list[RoutineEntry] = Field([], max_length=200)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _check_unique((routine.name for routine in self.routines), f"routines of {self.name}")
        return self


class RoomEntry(_Entry):
    name: RoomName
    members: Names = Field(min_length=2, max_length=6)
    max_rounds: int | None = Field(None, ge=1, le=20)
    max_messages: int | None = Field(None, ge=1, le=100)


class TeamFile(_Entry):
    name: str = Field("", max_length=100)
    description: Lines = Field("", max_length=2000)
    bots: list[BotEntry] = Field(min_length=1, max_length=MOST_BOTS)
    rooms: list[RoomEntry] = Field([], max_length=200)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        _check_unique((bot.name for bot in self.bots), "bots")
        _check_unique((room.name for room in self.rooms), "rooms")
        for room in self.rooms:
            room.members = [self._member(room, typed) for typed in room.members]
            _check_unique(room.members, f"members of {room.name}")
        rooms = {name_key(room.name) for room in self.rooms}
        for routine in (routine for bot in self.bots for routine in bot.routines):
            if routine.room and name_key(routine.room) not in rooms:
                raise RetinueError(
                    f"The routine {routine.name!r} posts in {routine.room!r}, which is not among the file's "
                    "rooms. Add that room, or correct the name."
                )
        return self

    def _member(self, room: RoomEntry, typed: str) -> str:
        named = [bot for bot in self.bots if name_key(bot.name) == name_key(typed)]
        found = named or [bot for bot in self.bots if name_key(bot.title) == name_key(typed)]
        if len(found) != 1:
            raise RetinueError(
                f"The room {room.name!r} has the member {typed[:80]!r}, which is not among the file's bots. "
                "Add that bot, or correct the name."
            )
        return found[0].name


def _check_syntax(text: str) -> None:
    """Refuse what YAML would read as something else than its writer meant, or would take very long to."""
    depth = 0
    for event in YAML(typ="base", pure=True).parse(text):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        place = f"Line {event.end_mark.line + 1} of the team file"
        if depth > _DEEPEST:
            raise RetinueError(f"{place} is nested too deeply. Compare it with an exported team.")
        if isinstance(event, AliasEvent):
            raise RetinueError(f"{place} has a value that begins with *. Write it out, in quotes.")
        if (
            isinstance(event, ScalarEvent)
            and not event.style
            and _HASH_IN_TEXT.match(text, event.end_mark.index)
        ):
            raise RetinueError(
                f"{place} has a #, which would cut its text short. "
                "Put the text in quotes, or a space after the #."
            )


def _load(text: str) -> object:
    """Every value stays text until its field reads it. YAML would make 540 of `9:00`, and false of `no`."""
    try:
        _check_syntax(text)
        return YAML(typ="base", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        remedy = "Check the indentation, and put quotes around text that holds a colon or begins with @"
        if _LOOKALIKES.search(text):
            remedy = "Replace its tabs and no-break spaces with plain spaces"
        elif "duplicate key" in str(error):
            remedy = "The same field appears twice there. Keep one, or begin the next entry with a dash"
        raise RetinueError(f"The team file is not valid YAML{where}. {remedy}.") from None


def _place(document: object, path: Sequence[int | str]) -> str:
    """Such as `bots > writer > routines > entry 2 > schedule`."""
    words = []
    for step in path:
        if isinstance(step, int) and isinstance(document, list):
            document = document[step] if step < len(document) else None
            name = document.get("name") if isinstance(document, dict) else None
            words.append(name if name and isinstance(name, str) else f"entry {step + 1}")
        else:
            document = document.get(step) if isinstance(document, dict) else None
            words.append(str(step))
    return " > ".join(word[:60] for word in words)


def read(text: str) -> TeamFile:
    if len(text) > MOST_CHARACTERS:
        raise TooLarge("A team file can be at most 1 MB. Split it into several.")
    if "\0" in text or "\ufffd" in text:
        raise RetinueError("The team file is not UTF-8 text. Save it as UTF-8.")
    text = unfenced(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    if not isinstance(document := _load(text), dict):
        raise RetinueError("That is not a team file. A team file has a line `bots:` with a list below it.")
    try:
        return TeamFile.model_validate(document)
    except ValidationError as error:
        # A misspelt field is also a missing one, and the first is the cause.
        first = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        problem = in_our_words(first["type"], first["msg"])
        raise RetinueError(
            f"Cannot use {_place(document, first['loc'])} in the team file: {problem}. "
            "Correct it and try again."
        ) from None


def _as_block(text: str) -> object:
    """For text of several lines. A block has no way to escape a character."""
    return DoubleQuotedScalarString(text) if _NEEDS_ESCAPE.search(text) else LiteralScalarString(text)


def write(team: TeamFile) -> str:
    yaml, document = YAML(), team.model_dump(exclude_defaults=True)
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1 << 30
    walk_tree(document, {"\n": _as_block})
    yaml.dump(document, text := io.StringIO())
    return _HEADING + text.getvalue()
