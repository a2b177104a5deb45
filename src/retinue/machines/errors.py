"""What can go wrong with another machine, named for what the sender must do."""

from ..errors import Forbidden, RetinueError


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


class AccessDenied(Forbidden):
    """The machine refuses us, and will until the owner changes its key or its address."""


class Unsupported(RetinueError):
    """The machine, or our key for it, does not offer this."""

    status = 409


class Locked(RetinueError):
    """An approval needs the password of that machine's owner first."""

    status = 423
