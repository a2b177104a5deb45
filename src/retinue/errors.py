"""Errors meant for the person. Each message is one line that names the cause and the remedy."""

import errno

# The numbers of the `OSError`s that mean a full disk.
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class RetinueError(Exception):
    status = 400


class SignInRequired(RetinueError):
    status = 401


class Forbidden(RetinueError):
    status = 403


class PasswordRequired(Forbidden):
    """Only the owner may do this: repeat the request with the owner's password."""

    status = 428


class LinkRequired(Forbidden):
    """No password is set yet: repeat the request with the code of the link that the server printed."""

    status = 412


class NotFound(RetinueError):
    status = 404


class Conflict(RetinueError):
    status = 409


class TooLarge(RetinueError):
    status = 413


class RetryLater(RetinueError):
    status = 429


class HermesError(RetinueError):
    status = 502


class StorageUnavailable(Exception):
    """Retinue's database cannot be written for now, because the disk is full or the file is locked.

    It is not a `RetinueError`, so that no code takes it for a reason to fail a turn: it is waited out.
    """

    status = 503
