"""The web search providers that the user has set up in Hermes."""

from __future__ import annotations

from typing import Any, Protocol

from . import profile

# Available to anyone with that vendor's model key, which is no wish to search, and pay, there.
_MODEL_BACKED = ("xai", "openai-native")


class Provider(Protocol):
    name: str

    def search(self, query: str, limit: int) -> dict[str, Any]: ...


def search_providers() -> list[Provider]:
    from agent.web_search_registry import list_providers
    from hermes_cli.plugins import discover_plugins

    discover_plugins()
    settings = profile.config("web")
    chosen = settings.get("search_backend") or settings.get("backend")

    def is_set_up(provider: Any) -> bool:
        # Asking ddgs would import it into this process.
        if provider.name in (chosen, "ddgs"):
            return True
        return provider.name not in _MODEL_BACKED and bool(provider.is_available())

    return [provider for provider in list_providers() if provider.supports_search() and is_set_up(provider)]
