"""A page that has been read, by Telem or by us."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """`url` is where redirects led. `truncated` means that `text` is not all there is."""

    url: str
    title: str
    text: str
    notes: tuple[str, ...] = ()
    truncated: bool = False
