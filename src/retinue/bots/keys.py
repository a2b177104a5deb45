"""Which of one profile's keys another may have."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

from ..hermes.documents import Document, dig, read_text, write_env
from ..hermes.home import HermesInfo
from ..hermes.profiles import ENV, Profile
from ..hermes.secrets import SECRET_NAME

_ALSO_API_KEYS = {"TELEM_API_KEY", "OPENAI_API_KEY"}
_KEY_SUFFIX = re.compile(r"(_API)?_(KEY|TOKEN)$")
_ADDRESS_SUFFIXES = ("_BASE_URL", "_API_URL", "_API_BASE", "_URL", "_HOST", "_ENDPOINT")
_REFERENCE = re.compile(r'\$\{(?:env:)?(\w+)\}|"(?:api_)?key_env": "(\w+)"')
_OAUTH_PREFIX = "sk-ant-oat"


def _with_addresses(name: str, hermes: HermesInfo) -> set[str]:
    """A key, and the variables that say where it is sent."""
    stem = _KEY_SUFFIX.sub("", name)
    known = {provider.url for provider in hermes.providers if name in provider.keys}
    return {name, *known, *(stem + suffix for suffix in _ADDRESS_SUFFIXES if stem != name)}


def copy_keys(source: Profile, target: Profile, hermes: HermesInfo, renew: Collection[str] = ()) -> None:
    """Copy what Hermes knows as API keys and what the target's settings refer to.

    A key goes with its address or not at all, so that none reaches another service. What the target already
    has stays, unless its value is one of those to `renew`.
    """
    referred = {a or b for a, b in _REFERENCE.findall(json.dumps(target.config, default=str, skipkeys=True))}
    allowed = {*hermes.api_keys, *_ALSO_API_KEYS, *referred}
    own = {name for name, value in target.env.items() if value not in (source.env.get(name, ""), *renew)}
    groups = [_with_addresses(name, hermes) for name in allowed]
    barred = set(hermes.never_copied).union(*(group for group in groups if group & own))
    wanted = {name for name in set().union(*groups) - barred if target.env.get(name) != source.env.get(name)}
    keys = {
        name: key for name, key in source.env.items() if name in wanted and not key.startswith(_OAUTH_PREFIX)
    }
    write_env(target.home / ENV, keys)


def without_secrets(value: Any, *, all_secret: bool = False) -> Any:
    """Settings with the keys that are written in them left out."""
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    if not isinstance(value, dict):
        return value

    def is_secret(name: str, item: Any) -> bool:
        return isinstance(item, str) and "${" not in item and (all_secret or bool(SECRET_NAME.search(name)))

    return {
        name: without_secrets(item, all_secret=name in ("env", "headers"))
        for name, item in value.items()
        if not is_secret(str(name), item)
    }


def written_keys(settings: Document) -> list[str]:
    """The sections of the settings that hold a key."""
    return [name for name, value in settings.items() if without_secrets(value) != value]


def shared_logins(main: Profile) -> list[str]:
    """Hermes lets every profile fall back to the main profile's logins, whatever was copied."""
    try:
        store: Document = json.loads(read_text(main.home / "auth.json") or "{}")
    except ValueError:
        return []
    pooled = {
        provider
        for provider, entries in (dig(store, "credential_pool") or {}).items()
        if any(
            not str(entry.get("source")).startswith(("env:", "config:", "model_config")) for entry in entries
        )
    }
    return sorted(pooled.union(dig(store, "providers") or {}))
