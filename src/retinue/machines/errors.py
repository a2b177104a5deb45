"""What can go wrong with another machine, named for what the sender must do."""

from ..errors import Forbidden, RetinueError


class Away(RetinueError):
    """Try again later. The machine may or may not have got the request."""

    status = 503


class NotTaken(Away):
    """The machine has certainly not acted on the request."""


class Stranger(NotTaken):
    """Something else has the machine's address for now, such as a proxy's error page or a café's portal."""


class Slow(Away):
    """The machine took the connection, and has not answered in time."""

    status = 504


class Refused(Forbidden):
    """Nothing will get through until the person changes the key or the address."""


class Unsupported(RetinueError):
    """The machine, or our key for it, does not offer this."""

    status = 409


class Locked(RetinueError):
    """An approval needs the password of that machine's owner first."""

    status = 423
