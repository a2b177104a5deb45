"""Unpacking a backup into an empty folder. Nothing is written outside it.

`hermes import` would also put commands into `~/.local/bin`, start a gateway, and drop the files' modes.
"""

from __future__ import annotations

import os
import shutil
import time
import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from pydantic import ValidationError

from ..errors import RetinueError, TooLarge
from .archive import MANIFEST, Manifest

_SIGNS_OF_A_HOME = {MANIFEST, "config.yaml", ".env", "state.db"}
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValidationError, NotImplementedError, RuntimeError)


def _place(name: str, folder: Path) -> Path:
    inner = PurePosixPath(name)
    is_inside = inner.parts and not inner.is_absolute() and ".." not in inner.parts
    if not is_inside or (folder / inner).parent.resolve() != (folder.resolve() / inner).parent:
        raise RetinueError(
            f"The backup has a path that leads out of the home, {name[:200]!r}, so nothing was restored. "
            "Use a file that `retinue backup` made."
        )
    return folder / inner


def _extract(archive: ZipFile, member: ZipInfo, path: Path) -> None:
    (path if member.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
    if not member.is_dir():
        with archive.open(member) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target, 1 << 20)
        path.chmod(member.external_attr >> 16 & 0o755 | 0o600)
        os.utime(path, (time.time(), time.mktime((*member.date_time, 0, 0, -1))))


def _members(archive: ZipFile) -> dict[str, ZipInfo]:
    """By their paths in the home. A backup that was unpacked and zipped again has a folder around them."""
    members = {one.filename: one for one in archive.infolist() if not one.filename.startswith("__MACOSX/")}
    tops = {name.partition("/")[0] + "/" for name in members}
    if len(tops) == 1 and (top := tops.pop()) + MANIFEST in members:
        return {name.removeprefix(top): one for name, one in members.items() if name != top}
    return members


def _check(archive: ZipFile, folder: Path) -> None:
    if _SIGNS_OF_A_HOME.isdisjoint(_members(archive)):
        raise RetinueError(f"{archive.filename} is no backup of a Hermes home. `retinue backup` makes one.")
    needed, free = sum(member.file_size for member in archive.infolist()), shutil.disk_usage(folder).free
    if needed > free:
        raise TooLarge(
            f"The backup unpacks to {needed >> 20:,} MB, and the disk has {free >> 20:,} MB free. "
            "Free some space, or restore it elsewhere."
        )


def unpack(file: Path, folder: Path) -> Manifest:
    if file.is_dir():  # Safari unpacks what it downloads.
        raise RetinueError(f"{file} is a folder. If it is an unpacked backup, zip it and restore that file.")
    try:
        with ZipFile(file) as archive:
            _check(archive, folder)
            members = _members(archive)
            manifest = members.pop(MANIFEST, None)
            for name, member in members.items():
                _extract(archive, member, _place(name, folder))
            return Manifest.model_validate_json(archive.read(manifest)) if manifest else Manifest()
    except _DAMAGE:
        raise RetinueError(
            f"{file} is damaged, cut short or no plain zip file, so nothing was restored. "
            "Copy it again, or use an earlier backup."
        ) from None


def add_links(links: dict[str, str], folder: Path) -> None:
    """Call it after all else that writes in the folder, so that nothing is written through a link."""
    for name, target in links.items():
        if not os.path.lexists(path := _place(name, folder)) and path.parent.is_dir():
            path.symlink_to(target)
