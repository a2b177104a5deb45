"""Pins, hidden rows, sections and pictures in the roster. They are the same on each device."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from ..errors import NotFound, RetinueError
from ..store.database import IN_LIST, to_json
from ..store.events import EventType
from ..store.tables import parse
from ..turns.core import BOT_REMOVED, BOT_RENAMED, CHATS_DELETED, Core
from .roster import BOT_CHANGED, Bot, Roster

_SHOWN = "SELECT rowid AS number, id, pinned, hidden, section, picture FROM appearances"
_PNG = b"\x89PNG\r\n\x1a\n"


class AppearanceEdit(BaseModel):
    """Changes to a row of the roster. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    pinned: bool = False
    hidden: bool = False
    section: str = Field("", max_length=40)


@dataclass(frozen=True)
class Appearance:
    id: str  # A bot's name or a room's id.
    number: int  # It gives the colour. From their names alone, two of three bots would often get the same.
    pinned: bool
    hidden: bool
    section: str
    picture: str  # A digest of its picture, if it has one.


APPEARANCE_CHANGED = EventType[Appearance]("look")


class Appearances:
    def __init__(self, core: Core, roster: Roster) -> None:
        self._db, self._events, self._roster = core.db, core.events, roster
        core.events.on(BOT_CHANGED, self._number)
        core.events.on(
            BOT_REMOVED, lambda bot: self._db.run("DELETE FROM appearances WHERE id = ?", bot.name)
        )
        core.events.on(
            CHATS_DELETED,
            lambda ids: self._db.run(f"DELETE FROM appearances WHERE id {IN_LIST}", to_json(list(ids))),
        )
        core.events.on(
            BOT_RENAMED,
            lambda bot: self._db.run(
                "UPDATE OR REPLACE appearances SET id = ? WHERE id = ?", bot.new, bot.old
            ),
        )

    def all(self) -> list[Appearance]:
        return [parse(Appearance, dict(row)) for row in self._db.rows(_SHOWN)]

    def _number(self, bot: Bot) -> None:
        if not self._db.value("SELECT 1 FROM appearances WHERE id = ?", bot.name):
            self._save(bot.name, {})

    def _save(self, id: str, changes: dict[str, object]) -> Appearance:
        with self._db.transaction():
            self._db.run("INSERT OR IGNORE INTO appearances (id) VALUES (?)", id)
            for column, value in changes.items():
                self._db.run(f"UPDATE appearances SET {column} = ? WHERE id = ?", value, id)
                self._roster.mark(id)
            appearance = parse(Appearance, dict(self._db.rows(f"{_SHOWN} WHERE id = ?", id)[0]))
            self._events.emit(APPEARANCE_CHANGED, appearance)
        return appearance

    def edit(self, id: str, form: AppearanceEdit) -> Appearance:
        return self._save(id, form.model_dump(exclude_unset=True))

    def set_picture(self, id: str, png: bytes | None) -> Appearance:
        """Give it a picture, or with None take that away."""
        if png is not None and not png.startswith(_PNG):
            raise RetinueError(
                "That is not a PNG image. Choose the picture in the web app, which converts it."
            )
        return self._save(id, {"png": png, "picture": hashlib.sha256(png).hexdigest()[:12] if png else ""})

    def copy_picture(self, source: str, id: str) -> None:
        with suppress(NotFound):
            self.set_picture(id, self.picture(source))

    def picture(self, id: str) -> bytes:
        if png := self._db.value("SELECT png FROM appearances WHERE id = ?", id):
            return bytes(png)
        raise NotFound(f"{id} has no picture. Upload one in its settings.")
