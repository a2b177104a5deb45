"""Telegram stickers for Hermes Agent."""

from typing import Any


def register(ctx: Any) -> None:
    """Hermes' entry point. The rest of the package can be imported without Hermes."""
    from .hermes import registration

    registration.register(ctx)
