"""The files that travel with bots' messages and answers. Each is a copy, kept as an upload."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..bots.files import BotFiles
from ..errors import NotFound, RetinueError, TooLarge
from ..hermes.home import Home
from ..paths import MAX_UPLOAD_BYTES
from ..turns.core import Core
from ..turns.payloads import Attachment
from ..turns.tasks import Task
from .uploads import Uploads

MAX_FILES = 10
_CLOCK_TICK = 0.02  # A file's time comes from a coarser clock than a turn's.


def made_since(task: Task) -> float:
    """The time from which a file counts as made for the task."""
    return (task.first.started or task.first.created) - _CLOCK_TICK


class SharedFiles:
    def __init__(self, core: Core, home: Home, uploads: Uploads) -> None:
        self._core, self._home, self._uploads = core, home, uploads

    def _own(self, task: Task) -> BotFiles:
        return BotFiles(self._core, self._home.profile(task.first.bot))

    def _copy(self, path: Path) -> Attachment:
        if path.stat().st_size > MAX_UPLOAD_BYTES:
            raise TooLarge(
                f"{path.name} is over {MAX_UPLOAD_BYTES >> 20} MB. Send a part, or say where it is."
            )
        return self._uploads.save(path.name, path.read_bytes())

    def _received(self, task: Task, typed: str) -> Attachment | None:
        """A file that was sent to the bot, which it may pass on."""
        id = Path(typed).parent.name
        in_task = {file.id for turn in task.turns for file in turn.payload.files}
        if id in in_task or id in self._core.entries.attachment_ids(task.first.chat):
            return self._uploads.describe(id)
        return None

    def chosen(self, task: Task, paths: Sequence[str]) -> tuple[Attachment, ...]:
        """The files that the bot has asked to send."""
        if len(paths := list(dict.fromkeys(paths))) > MAX_FILES:
            raise TooLarge(f"A message takes at most {MAX_FILES} files. Put them in one archive.")
        found = {typed: self._own(task).find(typed) or self._received(task, typed) for typed in paths}
        for typed, file in found.items():
            if not file:
                raise NotFound(
                    f"{typed[:200]!r} is no file that you may send. Those are the ones that you made in your "
                    "working folder and the ones that were sent to you, except hidden ones."
                )
        return tuple(self._copy(file) if isinstance(file, Path) else file for file in found.values() if file)

    def made_for(self, task: Task, text: str) -> tuple[Attachment, ...]:
        """The files that the text names and that were written for this task. An older one may be private."""
        since, copies = made_since(task), []
        with suppress(RetinueError):  # The bot has just been deleted.
            named = self._own(task).named_in(text) if "." in text else []
            for file in [file for file in named if file.at >= since][:MAX_FILES]:
                with suppress(RetinueError, OSError):  # The text still says where it is.
                    copies.append(self._copy(Path(file.path)))
        return tuple(copies)

    def listed(self, files: Iterable[Attachment]) -> str:
        """The lines of a prompt that say where the files are."""
        lines = ""
        for file in files:
            with suppress(NotFound):
                lines += f"\n[Attached file: {self._uploads.path(file.id)}]"
        return lines
