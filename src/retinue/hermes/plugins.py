"""Retinue's sibling plugins in a profile. Each profile has its own: the main one's are unseen by a bot."""

from __future__ import annotations

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from .. import scratch
from ..errors import Conflict
from .documents import Document, dig, edit_yaml, read_text, read_yaml, section
from .profiles import CONFIG, Profile, profile_home, profile_names

_MANIFEST = "plugin.yaml"
_OURS = Path(__file__).parent.parent


@cache
def _packaged() -> set[str]:
    """Every profile sees these."""
    return metadata.entry_points(group="hermes_agent.plugins").names


def _is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]))


def _listed(config: Document, *keys: str) -> list[str]:
    names = dig(config, *keys)
    return names if isinstance(names, list) else []


def _strike(name: str, config: Document, *keys: str) -> None:
    while name in (names := _listed(config, *keys)):
        names.remove(name)


async def _check_out(repository: str, revision: str, folder: str) -> None:
    """Hermes' installer would also set up its package manager, and download an interpreter for that."""

    def git(*arguments: str) -> None:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, capture_output=True, check=True, timeout=120
        )

    try:
        for step in (
            ["init"],
            ["fetch", "--depth=1", "--", repository, revision],
            ["checkout", "FETCH_HEAD"],
        ):
            await asyncio.to_thread(git, *step)
    except (OSError, subprocess.SubprocessError):
        raise Conflict(
            f"Cannot fetch the plugin from {repository}. Check the network and git, then try again."
        ) from None


@dataclass(frozen=True)
class Plugin:
    name: str
    package: str  # Its folder beside Retinue's in the repository.
    toolset: str

    def _folder(self, home: Path) -> Path:
        return home / "plugins" / self.name

    def is_present(self, profile: Profile) -> bool:
        return self.name in _packaged() or (self._folder(profile.home) / _MANIFEST).exists()

    def is_on(self, profile: Profile) -> bool:
        config = profile.config
        return (
            self.name in _listed(config, "plugins", "enabled")
            and self.name not in _listed(config, "plugins", "disabled")
            and self.toolset not in _listed(config, "agent", "disabled_toolsets")
            and self.is_present(profile)
        )

    async def turn_on(self, profile: Profile) -> None:
        if not self.is_present(profile):
            await self._install(profile)
        self._check_dependencies(profile)
        with edit_yaml(profile.home / CONFIG) as config:
            if self.name not in (enabled := _listed(config, "plugins", "enabled")):
                section(config, "plugins")["enabled"] = [*enabled, self.name]
            _strike(self.name, config, "plugins", "disabled")
            _strike(self.toolset, config, "agent", "disabled_toolsets")
            # A platform has a plugin's tools unless it knows of them and does not list them.
            for platform in config.get("known_plugin_toolsets") or ():
                _strike(self.toolset, config, "known_plugin_toolsets", platform)

    def turn_off(self, profile: Profile) -> None:
        """Its files, settings and data stay."""
        with edit_yaml(profile.home / CONFIG) as config:
            _strike(self.name, config, "plugins", "enabled")

    async def _install(self, profile: Profile) -> None:
        homes = [profile_home(profile.root, name) for name in profile_names(profile.root)]
        for source in (_OURS.resolve().with_name(self.package), *map(self._folder, homes)):
            if (source / _MANIFEST).exists():
                self._copy(source, self._folder(profile.home))
                return
        # Hermes keeps only Retinue's own folder of the repository. Newer releases note where that was.
        origin = json.loads(read_text(_OURS.with_name(".install-metadata.json")) or "{}").get("retinue")
        if not origin:
            raise Conflict(
                f"The plugin {self.name} is not on this machine. Install it once with "
                f"`hermes plugins install URL#src/{self.package}`, where URL is the one that Retinue "
                "came from, then try again."
            )
        with scratch.folder() as clone:
            await _check_out(origin["source"].partition("#")[0], origin["revision"], clone)
            self._copy(Path(clone, "src", self.package), self._folder(profile.home))

    def _copy(self, source: Path, target: Path) -> None:
        """Hermes never sees half a plugin."""
        target.parent.mkdir(exist_ok=True)
        with scratch.folder(target.parents[1]) as folder:
            draft = Path(folder, self.name)
            shutil.copytree(source, draft, ignore=shutil.ignore_patterns("__pycache__"))
            try:
                draft.rename(target)
            except OSError:
                raise Conflict(
                    f"{target} is in the way, and is not a plugin. Move it, then try again."
                ) from None

    def _check_dependencies(self, profile: Profile) -> None:
        needed = _listed(read_yaml(self._folder(profile.home) / _MANIFEST), "python_dependencies")
        if missing := [requirement for requirement in needed if not _is_installed(requirement)]:
            # Hermes' own installer, which starts it isolated, also manages its packages.
            by_hermes = ["hermes", "-p", profile.name, "plugins", "enable", self.name]
            command = (
                by_hermes
                if sys.flags.isolated
                else ["uv", "pip", "install", "--python", sys.executable, *missing]
            )
            raise Conflict(f"The plugin {self.name} lacks Python packages. Run: {shlex.join(command)}")


STICKERS = Plugin("telegram-stickers", "telegram_stickers", "telegram_stickers")
RESEARCH = Plugin("telem", "telem_web", "telem")


def has_other_plugins(profile: Profile) -> bool:
    """Whether it may load a plugin that is not ours. Some kinds load without being enabled."""
    installed = [path.name for path in (profile.home / "plugins").glob("[!.]*/")]
    ours = {"retinue", STICKERS.name, RESEARCH.name}
    return not ours.issuperset(map(str, [*installed, *_listed(profile.config, "plugins", "enabled")]))
