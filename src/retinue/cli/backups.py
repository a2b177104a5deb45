"""Commands that back up a home and restore it. Neither needs the server."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Any

from ..errors import RetinueError
from ..paths import hermes_root
from .common import Arguments, command, say

_PROBLEMS_SHOWN = 20


def _path(typed: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(typed)))  # noqa: PTH100, PTH111 - links stay unresolved


@contextmanager
def _reporting(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = str(error.filename or "the disk").partition("/.retinue-")[0]
        raise RetinueError(f"{outcome}. Check {where}: {error.strerror}.") from None


def backup(arguments: Arguments) -> None:
    """Save every bot, chat, room, routine and key in one zip file, also while the server runs."""
    import asyncio

    from .. import scratch
    from ..backups import archive

    output = _path(arguments.path)
    with _reporting("No backup was made"):
        if output.is_dir() or arguments.path.endswith("/"):
            output /= archive.default_name()
        elif output.suffix.lower() != ".zip":
            output = output.with_name(f"{output.name}.zip")
        output.parent.mkdir(parents=True, exist_ok=True)
        scratch.sweep([output.parent])  # Half a backup, if the last one was killed.
        made = asyncio.run(archive.write(hermes_root(), output))
    say(
        f"Saved {output} ({max(made.size / (1 << 20), 0.1):,.1f} MB). It holds your keys, so keep it private."
    )
    if made.problems:
        say("\n".join(f"Not saved: {problem}" for problem in made.problems[:_PROBLEMS_SHOWN]))
        raise RetinueError(f"The backup lacks {len(made.problems)} files. Correct that, and back up again.")


def restore(arguments: Arguments) -> None:
    """Restore a backup, here or on another machine.

    The restored team is on standby: routines, messengers and notices stay off until you choose Take over in
    its inbox, so that it can run beside the original.
    """
    import asyncio

    from ..backups import restoring

    root, standby = _path(arguments.to) if arguments.to else hermes_root(), not arguments.take_over
    with _reporting("Nothing was restored"):
        done = asyncio.run(
            restoring.restore(_path(arguments.file), root, replace=arguments.replace, standby=standby)
        )
    say("\n".join([f"Restored {', '.join(done.bots)} to {root}.", *done.notes]))
    home = "" if root == hermes_root() else f"HERMES_HOME={quote(str(root))} "
    say(f"Start it with `{home}retinue up`, and sign in with the password that you had then.")
    if standby:
        say("Routines, messengers and notices stay off until you choose Take over in its inbox.")


def add_commands(commands: Any) -> None:
    command(commands, "backup", backup).add_argument(
        "path", metavar="PATH", nargs="?", default="~", help="a file or a folder (default: your home folder)"
    )
    parser = command(commands, "restore", restore)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--to", metavar="FOLDER", help="the new Hermes home (default: the present one)")
    parser.add_argument("--replace", action="store_true", help="move aside the home that is there")
    parser.add_argument("--take-over", action="store_true", help="skip the standby: the original is gone")
