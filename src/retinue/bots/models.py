"""Which model a bot uses: its own pin, or the main profile's.

Hermes profiles inherit nothing, so a bot without a pin holds a copy and a note of what was copied. If its
model is changed some other way, the two differ, and that is a pin.
"""

from __future__ import annotations

from collections.abc import Collection

from ..errors import RetinueError
from ..hermes.documents import dig, edit_yaml, mapping, section, write_env
from ..hermes.home import HermesInfo
from ..hermes.profiles import CONFIG, ENV, Profile
from .keys import copy_keys, provider_keys, without_secrets

SECTIONS = ("model", "providers", "custom_providers", "fallback_model", "fallback_providers", "auxiliary")


def choice(profile: Profile) -> list[str]:
    return [profile.provider, profile.model, str(dig(profile.config, "model", "base_url") or "")]


def is_pinned(profile: Profile) -> bool:
    return profile.notes.get("inherited") != choice(profile)


def inherit(profile: Profile, main: Profile, hermes: HermesInfo, renew: Collection[str] = ()) -> None:
    with_keys = profile.notes.get("copy_keys", False)
    window = dig(profile.config, "model", "context_length") if choice(profile) == choice(main) else None
    with edit_yaml(profile.home / CONFIG) as config:
        for name in SECTIONS:
            if name in main.config and (name == "model" or name not in config):
                config[name] = main.config[name] if with_keys else without_secrets(main.config[name])
        if window and not dig(main.config, "model", "context_length"):
            config["model"] = mapping(config, "model") | {"context_length": window}
    profile.describe(inherited=choice(main))
    if with_keys:
        copy_keys(main, profile.fresh(), hermes, renew)


def renew_keys(profile: Profile, before: Profile, main: Profile, hermes: HermesInfo) -> None:
    """Where a bot with its own model holds a key that the main profile has replaced, give it the new one."""
    old, new = (dig(one.config, "model", "api_key") for one in (before, main))
    is_same_server = choice(profile)[2] == choice(before)[2] == choice(main)[2]
    if is_same_server and old and new and dig(profile.config, "model", "api_key") == old != new:
        with edit_yaml(profile.home / CONFIG) as config:
            config["model"]["api_key"] = new
    if profile.notes.get("copy_keys"):
        # If the address has changed too, the bot keeps the old one, and the key that goes with it.
        known = [provider for provider in hermes.providers if provider.id == main.provider]
        replaced = [
            before.env[name]
            for provider in known
            for name in provider.keys
            if name in before.env and before.env.get(provider.url) == main.env.get(provider.url)
        ]
        copy_keys(main, profile.fresh(), hermes, replaced)


def follow_main(profile: Profile, main: Profile, hermes: HermesInfo) -> None:
    if not is_pinned(profile) and choice(profile) != choice(main):
        inherit(profile, main, hermes)


def check_provider(provider: str, base_url: str, profile: Profile, hermes: HermesInfo) -> None:
    known = [entry.id for entry in hermes.providers]
    own = [*mapping(profile.config, "providers"), profile.provider]
    if provider and provider not in (*known, *own) and not provider.startswith("custom"):
        raise RetinueError(f"Hermes has no provider {provider!r}. `retinue model --list` shows them.")
    if provider == "custom" and not base_url and profile.provider != "custom":
        raise RetinueError("A custom provider needs its URL, such as http://localhost:11434/v1.")


def pin(profile: Profile, model: str, provider: str, base_url: str) -> None:
    _, was_model, was_url = choice(profile)
    with edit_yaml(profile.home / CONFIG) as config:
        chosen = section(config, "model")
        if provider not in ("", profile.provider) or base_url not in ("", was_url):
            # The last provider's key must not be sent to this one.
            chosen.clear()
            chosen.update({"provider": provider or "custom"} | ({"base_url": base_url} if base_url else {}))
        elif model != was_model:
            chosen.pop("context_length", None)
        chosen["default"] = model
    profile.describe(inherited=None)


def set_key(profile: Profile, key: str, hermes: HermesInfo) -> None:
    """Give the profile a key of its own for the provider that it uses."""
    if known := next((entry for entry in hermes.providers if entry.id == profile.provider), None):
        write_env(profile.home / ENV, provider_keys(known, key, ""))
    else:
        with edit_yaml(profile.home / CONFIG) as config:
            section(config, "model")["api_key"] = key
