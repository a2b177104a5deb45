"""Hermes profiles, as the files that make them."""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ..errors import RetinueError
from ..paths import write_private
from .documents import Document, as_text, dig, edit_yaml, mapping, read_env, read_text, read_yaml, section
from .secrets import Secrets

MAIN = "default"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
CONFIG, ENV, META, SOUL = "config.yaml", ".env", "profile.yaml", "SOUL.md"
# Hermes writes these in the middle of a turn. They are no reason to restart a bot.
_BOOKKEEPING = frozenset({"_config_version", "command_allowlist", "onboarding"})
_ID_FILE = ".retinue-id"
FileStamp = tuple[tuple[int, int, int] | None, ...]


def file_stamp(*paths: Path | str) -> FileStamp:
    """A value that changes whenever one of the files does."""

    def one(path: Path | str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)  # noqa: PTH116 - for each bot, every few seconds; making a Path takes longer
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    return tuple(map(one, paths))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str, skipkeys=True).encode()).hexdigest()[:16]


@cache
def profile_home(root: Path, name: str) -> Path:
    return root if name == MAIN else root / "profiles" / name


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    return list(os.scandir(folder)) if folder.is_dir() else []


def profile_names(root: Path) -> list[str]:
    folder = root / "profiles"
    named = {entry.name for entry in _listing(folder) if NAME.fullmatch(entry.name) and entry.is_dir()}
    return [MAIN, *sorted(named - {MAIN} - {entry.name for entry in _listing(folder / ".deleted")})]


@dataclass
class Profile:
    """A profile as it was when each file was first read. `fresh()` sees later edits."""

    root: Path
    name: str

    def __post_init__(self) -> None:
        self.home = profile_home(self.root, self.name)
        self._files = [f"{self.home}/{name}" for name in (CONFIG, ENV, META, SOUL)]
        self._seen = file_stamp(*self._files)

    def fresh(self) -> Profile:
        return self if file_stamp(*self._files) == self._seen else Profile(self.root, self.name)

    @cached_property
    def config(self) -> Document:
        return read_yaml(self.home / CONFIG)

    @cached_property
    def env(self) -> dict[str, str]:
        return read_env(self.home / ENV)

    @cached_property
    def meta(self) -> Document:
        return read_yaml(self.home / META)

    @cached_property
    def soul(self) -> str:
        return read_text(self.home / SOUL)

    def read_all(self) -> None:
        """Raises the error of the first file that cannot be read."""
        _ = self.config, self.env, self.meta, self.soul

    @cached_property
    def secrets(self) -> Secrets:
        """Its own keys and the main profile's, which its commands can read too."""
        documents = [self.env, self.config]
        with suppress(RetinueError):
            documents.append(read_env(self.root / ENV))
        return Secrets.of(*documents)

    @cached_property
    def stamp(self) -> str:
        """A value that differs when a running Hermes would have to start again to see the profile."""
        config = {key: value for key, value in self.config.items() if key not in _BOOKKEEPING}
        return digest([self.home, config, self.env, self.soul])

    @property
    def title(self) -> str:
        title = dig(self.meta, "ui_meta", "hermes-bots", "title") or self.meta.get("display_name")
        return as_text(title or ("Hermes" if self.name == MAIN else self.name))

    @property
    def description(self) -> str:
        return as_text(self.meta.get("description"))

    @property
    def notes(self) -> Document:
        """What Retinue keeps with the profile."""
        return mapping(self.meta, "ui_meta", "retinue")

    @property
    def model(self) -> str:
        model = self.config.get("model")
        return model if isinstance(model, str) else str(dig(model, "default") or dig(model, "model") or "")

    @property
    def provider(self) -> str:
        return str(dig(self.config, "model", "provider") or "")

    @property
    def _chosen_folder(self) -> Path:
        return Path(str(dig(self.config, "terminal", "cwd") or "")).expanduser()

    @property
    def _names_a_former_workspace(self) -> bool:
        """Whether its settings name the folder that Retinue gave it, from before a move or a rename."""
        chosen = self._chosen_folder
        if not (chosen.is_absolute() and chosen.match("profiles/*/workspace")):
            return False
        in_this_home = chosen.is_dir() and chosen.parents[2].resolve() == self.root.resolve()
        return "copy_keys" in self.notes and not in_this_home

    @property
    def workspace(self) -> Path:
        """The folder that the bot's commands start in."""
        chosen = self._chosen_folder
        usable = chosen.is_absolute() and chosen.is_dir() and not self._names_a_former_workspace
        return chosen if usable else self.home / "workspace"

    def follow_move(self) -> None:
        """Point `terminal.cwd` at the bot's own folder again. Hermes' gateway takes only an absolute path."""
        if self._names_a_former_workspace and self._chosen_folder != self.workspace:
            with edit_yaml(self.home / CONFIG) as config:
                config["terminal"]["cwd"] = str(self.workspace)

    def read_id(self) -> str | None:
        """What tells this profile from any other, under whatever name, once Retinue has marked it."""
        with suppress(RetinueError):
            return read_text(self.home / _ID_FILE).strip() or None
        return None

    def write_id(self, id: str) -> None:
        write_private(self.home / _ID_FILE, f"{id}\n")

    def describe(self, *, title: str | None = None, description: str | None = None, **notes: Any) -> None:
        """Write the title and description where Hermes Desktop reads them, and Retinue's notes beside."""
        with edit_yaml(self.home / META) as meta:
            if description is not None:
                meta.update(description=description, description_auto=False)
            for key, values in {"hermes-bots": {"title": title} if title else {}, "retinue": notes}.items():
                if values:
                    section(meta, "ui_meta", key).update(values)
                    revisions = section(meta, "_ui_meta_revisions")
                    revisions[key] = revisions.get(key, 0) + 1
