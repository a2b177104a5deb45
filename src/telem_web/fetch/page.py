"""The result of reading one URL."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """A page as Markdown. `url` is where redirects led, and `truncated` means that `text` is incomplete."""

    url: str
    title: str
    text: str
    notes: tuple[str, ...] = ()
    truncated: bool = False
