"""What routes are given."""

from __future__ import annotations

from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Request

from ..errors import PasswordRequired, SignInRequired
from ..machines.keys import Guest
from ..team import Team
from .access import Access


async def _team(request: Request) -> Team:
    return request.app.state.team  # type: ignore[no-any-return]


async def _access(request: Request) -> Access:
    return request.app.state.access  # type: ignore[no-any-return]


async def _guest(request: Request) -> Guest:
    if not request.state.guest:
        raise SignInRequired(
            "This is for other machines, and needs a key. `retinue key grant NAME` gives one."
        )
    return request.state.guest  # type: ignore[no-any-return]


async def require_owner(request: Request) -> None:
    """A bot can read the CLI's token from disk, so that alone does not prove that the person is there."""
    if request.state.device:
        return
    password = request.headers.get("x-retinue-password")
    if password is None:
        raise PasswordRequired(
            "This needs the owner's password. Use a terminal that can ask, or the web app."
        )
    await (await _access(request)).check_password(unquote(password))


TheTeam = Annotated[Team, Depends(_team)]
TheAccess = Annotated[Access, Depends(_access)]
TheGuest = Annotated[Guest, Depends(_guest)]
OWNER = [Depends(require_owner)]
