"""Images and files that are attached to messages."""

from __future__ import annotations

import json
import re
import secrets
import shutil
import time
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ..errors import NotFound, RetinueError
from ..hermes.backend import Prompt
from ..paths import data_dir, write_private
from ..turns.core import BOT_REMOVED, CHATS_DELETED, TURNS_DELETED, Core
from ..turns.payloads import Attachment, is_image
from ..turns.queue import TURN_CHANGED
from .wording import quoted

_UNSAFE = '/\\:*?"<>|@`$'
_NAME_BYTES = 240
_SPEECH = ".speech.json"  # No upload's name begins with a dot.
_SECONDS_KEPT_UNSENT = 7 * 86_400


def _file_name(typed: str) -> str:
    """The name without what a path, a shell or a prompt would act on. A long one keeps both its ends."""
    name = "".join(
        char if char == " " or (unicodedata.category(char)[0] in "LMNPS" and char not in _UNSAFE) else "_"
        for char in unicodedata.normalize("NFC", typed)
    ).lstrip(". ")
    if len(name.encode()) <= _NAME_BYTES:
        return name or "file"
    ending = Path(name).suffix[:12]
    return name.encode()[: _NAME_BYTES - len(ending.encode())].decode(errors="ignore") + f"…{ending}"


def speech_note(file: Attachment) -> str:
    """What a bot is told of the words in an audio file."""
    if file.transcript:
        return f"\n[Transcript of {file.name}, which may have mishearings:]\n{quoted(file.transcript)}"
    return (
        f"\n[{file.name} could not be transcribed, so you do not know what is said in it.]"
        if file.problem
        else ""
    )


class Uploads:
    """A file stays for as long as a message has it. One that was never sent stays for a week."""

    def __init__(self, core: Core, root: Path) -> None:
        self._core, self.folder = core, data_dir(root) / "uploads"
        self._sent = self._in_use()
        core.events.on(TURN_CHANGED, lambda turn: self._sent.update(file.id for file in turn.payload.files))
        core.events.after([BOT_REMOVED, CHATS_DELETED, TURNS_DELETED], self.prune)

    def _in_use(self) -> set[str]:
        return self._core.turns.attachment_ids() | self._core.entries.attachment_ids()

    def prune(self) -> None:
        in_use, expired = self._in_use(), time.time() - _SECONDS_KEPT_UNSENT
        for folder in self.folder.glob("*"):
            if folder.name not in in_use and (folder.name in self._sent or folder.stat().st_mtime < expired):
                shutil.rmtree(folder, ignore_errors=True)
        self._sent = in_use

    def save(self, name: str, content: bytes) -> Attachment:
        if not content:
            raise RetinueError(f"{name} is empty. Attach another file.")
        (folder := self.folder / secrets.token_hex(8)).mkdir(parents=True)
        try:
            (folder / _file_name(name)).write_bytes(content)
        except OSError:
            shutil.rmtree(folder)
            raise
        return self.describe(folder.name)

    def path(self, id: str) -> Path:
        for path in (self.folder / id).glob("[!.]*") if re.fullmatch(r"[0-9a-f]{16}", id) else ():
            return path
        raise NotFound("That attachment is not here. Attach it again.")

    def describe(self, id: str) -> Attachment:
        path = self.path(id)
        speech = path.with_name(_SPEECH)
        return Attachment(
            id, path.name, is_image(path), *(json.loads(speech.read_bytes()) if speech.exists() else ())
        )

    def note_speech(self, file: Attachment) -> Attachment:
        """Keep an audio file's transcript beside it, or else the reason why it has none."""
        write_private(self.path(file.id).with_name(_SPEECH), json.dumps([file.transcript, file.problem]))
        return file

    def checked(self, text: str, ids: list[str]) -> tuple[Attachment, ...]:
        """The attachments of a message, which must have some text or some of them."""
        if not text.strip() and not ids:
            raise RetinueError("The message is empty. Type something to send.")
        return tuple(map(self.describe, ids))

    def attach(self, prompt: Prompt, attachments: Iterable[Attachment]) -> None:
        for attachment in attachments:
            path = self.path(attachment.id)
            if attachment.image:
                prompt.images.append(path)
            else:
                prompt.text += f"\n\n[Attached file: {path}]"
            prompt.text += speech_note(attachment)
            # Anyone may be speaking in a recording, so a reference in it must stay text.
            prompt.quotes_others |= "@" in (attachment.transcript or "")
