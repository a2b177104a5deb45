"""The web search providers that the user has set up in Hermes."""

from __future__ import annotations

from typing import Any, Protocol, TypedDict

from . import profile

# Available to anyone with that vendor's model key, which is no wish to search, and pay, there.
_MODEL_BACKED = ("xai", "openai-native")


class SearchData(TypedDict, total=False):
    """What a provider found. `outage` is our own addition, and says which engines behind it failed."""

    web: list[dict[str, str]]
    served_by: str
    outage: str


class Provider(Protocol):
    name: str

    def search(self, query: str, limit: int) -> dict[str, Any]: ...


def searxng_url() -> str:
    from hermes_cli.config import get_env_value

    return str(profile.variable("SEARXNG_URL") or get_env_value("SEARXNG_URL") or "").strip().rstrip("/")


def names_of(provider: Provider) -> set[str]:
    """Return a provider's names. Hermes' `brave-free` is the vendor that Telem calls `brave`."""
    return {provider.name.lower(), provider.name.lower().removesuffix("-free")}


def provider_names() -> set[str]:
    """Return the names of all of Hermes' web providers, set up or not."""
    return {name for provider in _registered() for name in names_of(provider)}


def _registered() -> list[Any]:
    from agent.web_search_registry import list_providers
    from hermes_cli.plugins import discover_plugins

    discover_plugins()
    return list(list_providers())


def search_providers() -> list[Provider]:
    """Return the search providers that are set up."""
    settings = profile.config("web")
    chosen = settings.get("search_backend") or settings.get("backend")

    def is_set_up(provider: Any) -> bool:
        # Asking ddgs would import it into this process.
        if provider.name in (chosen, "ddgs"):
            return True
        return provider.name not in _MODEL_BACKED and bool(provider.is_available())

    return [provider for provider in _registered() if provider.supports_search() and is_set_up(provider)]
