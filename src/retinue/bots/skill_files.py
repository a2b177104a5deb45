"""The files of a skill, from a folder, a zip file or one Markdown file. The CLI imports this."""

from __future__ import annotations

import io
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from ..errors import RetinueError, TooLarge
from ..paths import decode

MAIN_FILE = "SKILL.md"
MOST_BYTES, _MOST_FILES = 2 << 20, 500
_CLUTTER = {".git", ".DS_Store", "Thumbs.db", "__MACOSX", "__pycache__", "node_modules", ".venv"}


def check_size(sizes: Sequence[int]) -> None:
    if len(sizes) > _MOST_FILES or sum(sizes) > MOST_BYTES:
        raise TooLarge(
            f"A skill can have {_MOST_FILES} files and {MOST_BYTES >> 20} MB. Choose the folder that holds "
            f"its {MAIN_FILE}, and leave large files out."
        )


def in_folder(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _CLUTTER)
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(set(names) - _CLUTTER)))


def _is_wanted(name: str) -> bool:
    return _CLUTTER.isdisjoint(name.split("/")) and not name.endswith("/")


def _unzipped(name: str, data: bytes) -> dict[str, bytes]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if _is_wanted(member.filename)]
            check_size([member.file_size for member in members])
            return {member.filename.replace("\\", "/"): archive.read(member) for member in members}
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise RetinueError(f"{name} is damaged or has a password. Unpack it, and add the folder.") from None


def arranged(given: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files by their paths from the folder that holds SKILL.md."""
    files = {name: data for name, data in given.items() if _is_wanted(name)}
    if len(files) == 1:
        [(name, data)] = files.items()
        files = _unzipped(name, data) if data.startswith(b"PK\3\4") else {MAIN_FILE: data}
    check_size([len(data) for data in files.values()])
    paths = {PurePosixPath(name): data for name, data in files.items()}
    if odd := next((path for path in paths if path.is_absolute() or ".." in path.parts), None):
        raise RetinueError(f"{str(odd)[:200]!r} leads out of the skill's folder. Remove it from the skill.")
    mains = sorted(
        (path for path in paths if path.name.lower() == MAIN_FILE.lower()), key=lambda p: len(p.parts)
    )
    if not mains:
        raise RetinueError(f"There is no {MAIN_FILE} in that. Choose the folder that holds one.")
    top = mains[0].parent
    if not all(top in path.parents for path in mains):
        raise RetinueError(
            f"That holds {len(mains)} skills. Add them one at a time, each from its own folder."
        )
    text = decode(paths.pop(mains[0]), MAIN_FILE).lstrip()
    text = re.sub(r"(?m)^(name|description):\xa0", r"\1: ", text)  # As copied from a web page.
    others = {str(path.relative_to(top)): data for path, data in paths.items() if top in path.parents}
    return others | {MAIN_FILE: text.encode()}
