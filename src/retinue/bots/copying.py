"""What a new bot takes from another profile."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from ..hermes.documents import Document, dig, edit_yaml, mapping, section, write_env
from ..hermes.home import HermesInfo
from ..hermes.profiles import CONFIG, ENV, SOUL, Profile
from .keys import without_secrets

# The machine's rules, which a fresh bot must not escape: its sandbox, its blocklist, what may be sent out.
_MACHINE = (
    "security", "privacy", "terminal", "telemetry", "updates", "timezone", "model_catalog", "models_dev",
    "web", "tools", "curator",
)  # fmt: skip
# One messaging account serves one profile, and these hold the accounts.
_CHANNELS = ("platforms", "gateway", "dashboard", "bot_peers")
_RESEARCH = ("plugins", "entries", "telem", "settings")
_RESEARCH_RULE = re.compile("TELEM_(PROVIDERS|FETCH_PROVIDERS|CONFIG_DIR|BASE_URL)")
_PERSONAL = (SOUL, "memories", "skills", "plugins")
_CATALOGUES = ("models_dev_cache.json", "cache/openrouter_model_metadata.json", ".update_check")


def _copy(source: Path, target: Path, names: tuple[str, ...]) -> None:
    for name in names:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, symlinks=True, dirs_exist_ok=True)
        elif (source / name).exists():
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copy2(source / name, target / name)


def copy_catalogues(source: Path, target: Path) -> None:
    """Spares a new profile's first turn the download of Hermes' lists of models."""
    _copy(source, target, _CATALOGUES)


def copy_research_rules(source: Profile, target: Profile) -> None:
    """Which services may see a query. The target keeps any such rule that it has."""
    if (rules := dig(source.config, *_RESEARCH)) and not dig(target.config, *_RESEARCH):
        with edit_yaml(target.home / CONFIG) as config:
            section(config, *_RESEARCH[:-1])[_RESEARCH[-1]] = rules
    lacking = source.env.keys() - target.env.keys()
    if "TELEM_API_KEY" in target.env:  # The address is for the source's key, or for the user's own login.
        lacking.discard("TELEM_BASE_URL")
    write_env(target.home / ENV, {name: source.env[name] for name in lacking if _RESEARCH_RULE.match(name)})


def copy_profile(source: Profile, target: Profile, *, clone: bool, keys: bool, hermes: HermesInfo) -> None:
    if clone:
        _copy(source.home, target.home, _PERSONAL)
        accounts = {*_CHANNELS, *hermes.platforms, *hermes.never_copied}
        chosen: Document = {name: value for name, value in source.config.items() if name not in accounts}
    else:
        chosen = {name: source.config[name] for name in _MACHINE if name in source.config}
    copy_catalogues(source.home, target.home)
    with edit_yaml(target.home / CONFIG) as config:
        config.clear()
        config.update(chosen if keys else without_secrets(chosen))
        config.setdefault("_config_version", hermes.config_version)
        terminal = mapping(config, "terminal")
        if terminal.get("backend", "local") == "local":
            config["terminal"] = terminal | {"cwd": str(target.home / "workspace")}
    copy_research_rules(source, target.fresh())
