"""The check for routes that only the owner may use."""

from __future__ import annotations

from urllib.parse import unquote

from fastapi import Depends, Request

from ..errors import PasswordRequired

PASSWORD_HEADER = "X-Retinue-Password"


async def require_owner(request: Request) -> None:
    """A bot can read the CLI's token from disk, so that alone does not prove that the owner is there."""
    if not request.state.device:
        await require_password(request)


async def require_password(request: Request) -> None:
    password = request.headers.get(PASSWORD_HEADER)
    if password is None:
        raise PasswordRequired(
            "This needs the owner's password. Use a terminal that can ask, or the web app."
        )
    await request.state.access.check_password(unquote(password))


OWNER = [Depends(require_owner)]
