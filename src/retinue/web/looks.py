"""Pins, hidden rows, sections and pictures. They are the same on each of the person's devices."""

from __future__ import annotations

import hashlib
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ..api.callers import TheTeam
from ..errors import NotFound, RetinueError
from ..store.database import Row
from ..turns.core import Core

router = APIRouter()
Id = Annotated[str, Query(min_length=1, max_length=300, description="A bot's name or a room's id")]
_SHOWN = "SELECT rowid AS number, id, pinned, hidden, section, picture FROM looks"
_PNG = b"\x89PNG\r\n\x1a\n"


class Look(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    pinned: bool = False
    hidden: bool = False
    section: str = Field("", max_length=40)


def all_looks(core: Core) -> list[Row]:
    return core.db.rows(_SHOWN)


def _change(core: Core, id: str, changes: Row) -> Row:
    with core.db.transaction():
        core.db.run("INSERT OR IGNORE INTO looks (id) VALUES (?)", id)
        core.db.update("looks", id, {"id": id} | changes)
        look = core.db.rows(f"{_SHOWN} WHERE id = ?", id)[0]
        core.events.emit("look", look)
    return look


def welcome(core: Core, bot: str) -> None:
    """A bot's `number` gives it its colour. From their names alone, two of three bots would often get one."""
    if not core.db.row("SELECT 1 FROM looks WHERE id = ?", bot):
        _change(core, bot, {})


def forget(core: Core, id: str) -> None:
    """A later bot or room of the same name starts afresh."""
    core.db.run("DELETE FROM looks WHERE id = ?", id)


@router.patch("/look")
async def arrange(id: Id, look: Look, team: TheTeam) -> Row:
    return _change(team.core, id, look.model_dump(exclude_unset=True))


@router.put("/picture")
async def set_picture(id: Id, request: Request, team: TheTeam) -> Row:
    png = await request.body()
    if not png.startswith(_PNG):
        raise RetinueError("That is not a PNG image. Choose the picture in the web app, which converts it.")
    return _change(team.core, id, {"png": png, "picture": hashlib.sha256(png).hexdigest()[:12]})


@router.delete("/picture")
async def remove_picture(id: Id, team: TheTeam) -> Row:
    return _change(team.core, id, {"png": None, "picture": ""})


@router.get("/picture")
async def picture(id: Id, team: TheTeam) -> Response:
    """Clients add the look's `picture` to the address, so a new one is fetched anew."""
    if png := team.core.db.scalar("SELECT png FROM looks WHERE id = ?", id):
        return Response(png, media_type="image/png", headers={"Cache-Control": "private, max-age=31536000"})
    raise NotFound(f"{id} has no picture. Upload one in its settings.")
