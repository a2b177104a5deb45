"""Which of one profile's keys another may have."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Annotated, Any

from ..checks import matching
from ..hermes.documents import Document, dig, read_text, write_env
from ..hermes.home import HermesInfo, Provider
from ..hermes.profiles import ENV, Profile
from ..hermes.secrets import SECRET_NAME

_ALSO_API_KEYS = {"TELEM_API_KEY", "OPENAI_API_KEY"}
_KEY_SUFFIX = re.compile(r"(_API)?_(KEY|TOKEN)$")
_ADDRESS_SUFFIXES = ("_BASE_URL", "_API_URL", "_API_BASE", "_URL", "_HOST", "_ENDPOINT")
_REFERENCE = re.compile(r'\$\{(?:env:)?(\w+)\}|"(?:api_)?key_env": "(\w+)"')
_SUBSCRIPTION_PREFIX = "sk-ant-oat"
ApiKey = Annotated[str, matching(r"[!-~]{0,4000}", "That key has spaces or odd characters. Paste it again.")]


def provider_keys(provider: Provider, key: str, url: str) -> dict[str, str | None]:
    """The variables that make a profile use this key and address for the provider. Either may be empty."""
    variables: dict[str, str | None] = {provider.url: url} if url and provider.url else {}
    if key and provider.id == "anthropic":
        # Hermes chooses between a subscription's token and a paid key by itself, so only one may stay.
        variables |= dict.fromkeys(provider.keys)
        variables["ANTHROPIC_TOKEN" if key.startswith(_SUBSCRIPTION_PREFIX) else "ANTHROPIC_API_KEY"] = key
    elif key and provider.keys:
        variables[provider.keys[0]] = key
    return variables


def _with_addresses(name: str, hermes: HermesInfo) -> set[str]:
    """A key, and the variables that say where it is sent."""
    stem = _KEY_SUFFIX.sub("", name)
    known = {provider.url for provider in hermes.providers if name in provider.keys}
    return {name, *known, *(stem + suffix for suffix in _ADDRESS_SUFFIXES if stem != name)}


def copy_keys(source: Profile, target: Profile, hermes: HermesInfo, renew: Collection[str] = ()) -> None:
    """Copy what Hermes knows as API keys and what the target's settings refer to.

    A key goes with its address or not at all, so that none reaches another service. What the target already
    has stays, unless its value is one of those to `renew`. A subscription's token, which unlike a login is
    never refreshed, goes only to a target whose model needs it.
    """
    needed = {key for known in hermes.providers if known.id == target.provider for key in known.keys}
    referred = {a or b for a, b in _REFERENCE.findall(json.dumps(target.config, default=str, skipkeys=True))}
    allowed = {*hermes.api_keys, *_ALSO_API_KEYS, *referred, *needed}
    own = {name for name, value in target.env.items() if value not in (source.env.get(name, ""), *renew)}
    groups = [_with_addresses(name, hermes) for name in allowed]
    barred = (set(hermes.never_copied) - needed).union(*(group for group in groups if group & own))
    wanted = {name for name in set().union(*groups) - barred if target.env.get(name) != source.env.get(name)}
    keys = {
        name: key
        for name, key in source.env.items()
        if name in wanted and (name in needed or not key.startswith(_SUBSCRIPTION_PREFIX))
    }
    removed = {name: None for name in wanted - source.env.keys() if target.env[name] in renew}
    write_env(target.home / ENV, keys | removed)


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
