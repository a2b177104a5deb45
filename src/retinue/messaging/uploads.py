"""Images and files that the person attaches to a message."""

from __future__ import annotations

import re
import secrets
from pathlib import Path

from ..errors import NotFound, RetinueError
from ..paths import data_dir

MAX_BYTES = 20 << 20
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class Uploads:
    def __init__(self, root: Path) -> None:
        self._folder = data_dir(root) / "uploads"

    def save(self, name: str, content: bytes) -> dict[str, object]:
        if not content:
            raise RetinueError(f"{name} is empty. Attach another file.")
        id = secrets.token_hex(8)
        (self._folder / id).mkdir(parents=True)
        (self._folder / id / (re.sub(r"[^\w. -]", "_", name)[-60:].lstrip(". ") or "file")).write_bytes(
            content
        )
        return self.describe(id)

    def path(self, id: str) -> Path:
        for path in (self._folder / id).glob("*") if re.fullmatch(r"[0-9a-f]{16}", id) else ():
            return path
        raise NotFound("That attachment is not here. Attach it again.")

    def describe(self, id: str) -> dict[str, object]:
        path = self.path(id)
        return {"id": id, "name": path.name, "image": path.suffix.lower() in _IMAGES}
