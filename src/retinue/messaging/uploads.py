"""Images and files that the person attaches to a message. The CLI imports this, so it must stay light."""

from __future__ import annotations

import re
import secrets
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import NotFound, RetinueError
from ..paths import data_dir

if TYPE_CHECKING:
    from ..hermes.backend import Prompt

MAX_BYTES = 20 << 20
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def is_image(path: Path) -> bool:
    """Whether it is safe to show inline, which an SVG is not."""
    return path.suffix.lower() in _IMAGES


def _file_name(typed: str) -> str:
    """Letters of any script stay, with their marks. Sixty of them fit a file system's 255 bytes."""
    letters = unicodedata.normalize("NFC", typed)[-60:]
    safe = (char if unicodedata.category(char)[0] in "LMN" or char in ". -" else "_" for char in letters)
    return "".join(safe).lstrip(". ") or "file"


class Uploads:
    def __init__(self, root: Path) -> None:
        self._folder = data_dir(root) / "uploads"

    def save(self, name: str, content: bytes) -> dict[str, object]:
        if not content:
            raise RetinueError(f"{name} is empty. Attach another file.")
        id = secrets.token_hex(8)
        (self._folder / id).mkdir(parents=True)
        (self._folder / id / _file_name(name)).write_bytes(content)
        return self.describe(id)

    def path(self, id: str) -> Path:
        for path in (self._folder / id).glob("*") if re.fullmatch(r"[0-9a-f]{16}", id) else ():
            return path
        raise NotFound("That attachment is not here. Attach it again.")

    def describe(self, id: str) -> dict[str, object]:
        path = self.path(id)
        return {"id": id, "name": path.name, "image": is_image(path)}

    def checked(self, text: str, ids: list[str]) -> list[dict[str, object]]:
        """The attachments of a message, which must have some text or some of them."""
        if not text.strip() and not ids:
            raise RetinueError("The message is empty. Type something to send.")
        return [self.describe(id) for id in ids]

    def attach(self, prompt: Prompt, attachments: list[dict[str, Any]]) -> None:
        for attachment in attachments:
            path = self.path(attachment["id"])
            if attachment["image"]:
                prompt.images.append(path)
            else:
                prompt.text += f"\n\n[Attached file: {path}]"
