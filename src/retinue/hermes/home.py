"""A Hermes home, and the Hermes that is installed to run it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import Conflict
from . import admin
from .profiles import MAIN, Profile
from .sessions import schema_version


@dataclass(frozen=True)
class Provider:
    id: str
    name: str
    keys: list[str]  # The variables that may hold its API key. With none, it needs a login.
    url: str  # The variable that may hold its address.
    model: str  # Its default model.


@dataclass(frozen=True)
class HermesInfo:
    """What the installed Hermes says of itself."""

    version: str
    schema_version: int
    config_version: int
    default_soul: str
    soul_screen: list[str]  # The patterns for which it drops a SOUL.md.
    providers: list[Provider]
    platforms: list[str]
    toolsets: list[str]
    api_keys: list[str]
    never_copied: list[str]  # Logins and messaging tokens.
    reserved_names: Sequence[str] = ()  # It refuses a profile of such a name.


class Home:
    def __init__(self, root: Path, hermes: HermesInfo) -> None:
        self.root, self.hermes = root, hermes
        self._profiles: dict[str, Profile] = {}

    @classmethod
    async def open(cls, root: Path) -> Home:
        about = await admin.call_in_empty_home(root, "management.about")
        return cls(root, HermesInfo(**about | {"providers": [Provider(**one) for one in about["providers"]]}))

    def profile(self, name: str) -> Profile:
        """The profile as it is on disk now. It is the same object for as long as its files are unchanged."""
        known = self._profiles.get(name)
        self._profiles[name] = known.fresh() if known else Profile(self.root, name)
        return self._profiles[name]

    @property
    def main(self) -> Profile:
        return self.profile(MAIN)

    def refuse_newer(self, profile: Profile) -> None:
        """Raise if a newer Hermes wrote the profile, whose files this one would rewrite in its own format."""
        config_version = profile.config.get("_config_version")
        newer_config = isinstance(config_version, int) and config_version > self.hermes.config_version
        if newer_config or schema_version(profile.home) > self.hermes.schema_version:
            raise Conflict(
                f"{profile.home} was written by a newer Hermes than this one ({self.hermes.version}). "
                "Install Retinue as a plugin of that Hermes and run `hermes retinue up`."
            )
