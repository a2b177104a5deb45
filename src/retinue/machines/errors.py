"""What can go wrong with another machine, named for what the sender must do."""

import asyncio

from ..errors import Conflict, Forbidden, NotFound, RetinueError


class Unreachable(RetinueError):
    """The machine cannot be reached for now. It may or may not have got the request."""

    status = 503


class NotDelivered(Unreachable):
    """The machine has certainly not acted on the request."""


class WrongService(NotDelivered):
    """Something else has the machine's address for now, such as a proxy's error page or a café's portal."""


class SlowToAnswer(Unreachable):
    """The machine took the connection, and has not answered in time."""

    status = 504


class AtHub(Unreachable):
    """The message is stored at the fleet's hub, and `receipt` is set when its machine confirms it."""

    def __init__(self, text: str, receipt: asyncio.Event) -> None:
        super().__init__(text)
        self.receipt = receipt


class AccessDenied(Forbidden):
    """The machine refuses us, and will until the owner changes its key or its address."""


class Unsupported(RetinueError):
    """The machine, or our key for it, does not offer this."""

    status = 409


class Locked(RetinueError):
    """An approval needs the password of that machine's owner first."""

    status = 423


# What another machine means by each status.
REFUSALS: dict[int, type[RetinueError]] = {404: NotFound, 409: Conflict, 423: Locked} | dict.fromkeys(
    (401, 403, 428), AccessDenied
)
