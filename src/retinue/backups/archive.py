"""Making a backup: the zip file of `hermes backup`, with a note on where it was made."""

from __future__ import annotations

import asyncio
import os
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from .. import scratch
from ..errors import Conflict, HermesError, NotFound
from ..hermes import admin
from ..paths import database_file

MANIFEST = "retinue-backup.json"
_SECONDS_TO_WRITE = 6 * 3600


class Manifest(BaseModel):
    """A backup that Hermes made by itself has none."""

    homes: list[str] = []  # Each way in which the home's files may spell its path.
    links: dict[str, str] = {}  # Symbolic links, which the archive itself does not hold.


@dataclass(frozen=True)
class Backup:
    name: str
    size: int
    problems: list[str]  # The files that could not be read, each with the reason.


def default_name() -> str:
    return time.strftime("retinue-backup-%Y-%m-%d-%H%M%S.zip")


def spellings(root: Path) -> list[str]:
    found = [str(root), str(root.resolve())]
    if root.is_relative_to(Path.home()) and root != Path.home():
        found += [f"{home}/{root.relative_to(Path.home())}" for home in ("~", "$HOME", "${HOME}")]
    return list(dict.fromkeys(found))


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file)


async def write(root: Path, output: Path) -> Backup:
    """Back up the home, whether or not its server runs. `output` appears whole or not at all.

    Retinue's database is copied first. So all that it refers to, such as a chat's messages and attachments,
    is in the files that follow, and a restored home is in a state that a crash could have left.
    """
    if not root.is_dir():
        raise NotFound(f"There is no Hermes home at {root}. Set HERMES_HOME to the one to back up.")
    with scratch.folder(output.parent) as folder:
        (draft := Path(folder, "backup.zip")).touch(0o600)
        try:
            problems = await admin.call(
                root,
                "backups.write",
                timeout=_SECONDS_TO_WRITE,
                output=str(draft),
                first=str(database_file(Path())),
                manifest_name=MANIFEST,
                manifest=Manifest(homes=spellings(root)).model_dump(),
            )
        except HermesError as error:
            raise Conflict(f"No backup was made. Check the free space in {output.parent}. {error}") from None
        await asyncio.to_thread(_flush, draft)  # It may take the place of the only other backup.
        draft.replace(output)
    return Backup(output.name, output.stat().st_size, problems)
