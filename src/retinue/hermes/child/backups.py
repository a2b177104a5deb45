"""Writes the archive of `hermes backup`, by Hermes' own rules for what can be left out.

Its `run_backup` is not safe beside a running team. It copies databases in any order, takes a file that was
deleted meanwhile for a failure, and drops links, git history and whatever is named like `backups`.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from fnmatch import fnmatch
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from hermes_cli import backup as stock

_SQLITE = b"SQLite format 3\0"
_SIDECARS = ("-wal", "-shm", "-journal")
_ANYWHERE = (".retinue-[0-9]*-*", "retinue-backup-*.zip")
_OF_THE_RUNNING_SERVER = ("server.json", "*.lock", "checks", "nats", "*.log", "*.log.*")
_ORDINARY_NAMES = ("backups", "checkpoints", "hermes-agent")  # Among a bot's work, they are not Hermes'.
_SECONDS_FOR_LOCK = 30


def _within_profile(name: Path) -> tuple[str, ...]:
    return name.parts[2:] if name.parts[0] == "profiles" else name.parts


def _is_left_out(name: Path) -> bool:
    if any(fnmatch(name.name, one) for one in _ANYWHERE):
        return True
    if not (parts := _within_profile(name)):
        return False
    if parts[0] == "retinue":
        return len(parts) == 2 and any(fnmatch(name.name, one) for one in _OF_THE_RUNNING_SERVER)
    if ".git" in parts:
        return False
    if parts[0] == "workspace":
        parts = tuple(part for part in parts if part not in _ORDINARY_NAMES)
    is_runtime_state = len(parts) == 1 and parts[0] in stock._IMPORT_SKIP_NAMES
    return is_runtime_state or bool(stock._should_exclude(Path(*parts)))


def _is_followed(link: Path, name: Path, above: tuple[Path, ...]) -> bool:
    """People keep a profile, its settings or a skill elsewhere. Any other link is saved as a link."""
    parts = _within_profile(name)
    is_part_of_profile = len(parts) <= 1 or parts[0] in ("skills", "memories", "scripts")
    return is_part_of_profile and link.exists() and not any(p.is_relative_to(link.resolve()) for p in above)


def _is_database(path: Path) -> bool:
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
    return False


class _Writer:
    def __init__(self, archive: ZipFile, root: Path, scratch: Path) -> None:
        self._archive, self._root, self._snapshot = archive, root, scratch / "snapshot"
        self.links: dict[str, str] = {}
        self.problems: list[str] = []

    def walk(self, name: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
        """The names of the files and folders in a folder, each folder before what is in it."""
        above = (*above, (self._root / name).resolve())
        try:
            entries = sorted(os.scandir(self._root / name), key=lambda entry: entry.name)
        except OSError as error:
            return self._note(name, error)
        for entry in entries:
            if _is_left_out(inner := name / entry.name):
                continue
            if entry.is_symlink() and not _is_followed(Path(entry), inner, above):
                with suppress(FileNotFoundError):
                    self.links[str(inner)] = str(Path(entry).readlink())
            elif entry.is_dir():
                yield inner
                yield from self.walk(inner, above)
            elif entry.is_file():
                yield inner
        return None

    def _note(self, name: Path, error: Exception) -> None:
        if not isinstance(error, FileNotFoundError):  # A bot has deleted it meanwhile.
            self.problems.append(f"{ascii(str(name))[1:-1]}: {getattr(error, 'strerror', None) or error}")

    def _add_database(self, path: Path, name: Path) -> None:
        """One read transaction, which in WAL mode keeps no writer waiting."""
        uri = f"{path.absolute().as_uri()}?mode=ro"
        self._snapshot.unlink(missing_ok=True)
        with (
            closing(sqlite3.connect(uri, uri=True, timeout=_SECONDS_FOR_LOCK)) as source,
            closing(sqlite3.connect(self._snapshot)) as copy,
        ):
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
        self._snapshot.chmod(0o600)
        self._archive.write(self._snapshot, name)

    def add(self, path: Path, name: Path) -> None:
        """What cannot be read is noted. An error in writing the archive is raised."""
        try:
            str(name).encode()
            if path.name.endswith(_SIDECARS) and _is_database(path.with_name(path.name.rpartition("-")[0])):
                return
            if _is_database(path):
                self._add_database(path, name)
            else:
                self._archive.write(path, name)
        except (FileNotFoundError, PermissionError, UnicodeError, sqlite3.DatabaseError) as error:
            self._note(name, error)


def _external_files() -> Iterator[tuple[Path, Path]]:
    """What a memory provider keeps elsewhere in the user's home folder."""
    for base in stock._collect_memory_provider_external_paths():
        for path in stock._iter_external_files(base):
            if path.is_relative_to(Path.home()):
                yield path, stock._EXTERNAL_PREFIX / path.relative_to(Path.home())


def write(output: str, first: str, manifest_name: str, manifest: dict[str, object]) -> list[str]:
    """Write the archive, with the file `first` ahead of the others, and return what could not be read."""
    root = Path(os.environ["HERMES_HOME"])
    with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        writer = _Writer(archive, root, Path(output).parent)
        writer.add(root / first, Path(first))
        for name in writer.walk(Path()):
            if name != Path(first):
                writer.add(root / name, name)
        for path, name in _external_files():
            writer.add(path, name)
        archive.writestr(ZipInfo(manifest_name), json.dumps(manifest | {"links": writer.links}))
    return writer.problems
