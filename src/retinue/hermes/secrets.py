"""Keeping a profile's keys out of pages and logs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

SECRET_NAME = re.compile(r"(key|token|secret|password|passwd|authorization|credentials?)$", re.IGNORECASE)
HIDDEN = "[hidden]"  # What is shown in place of a key.
# Shorter values are placeholders such as "none" or "lm-studio", and ordinary words too.
_SHORTEST = 12


def _secret_values(document: Any) -> Iterator[str]:
    if isinstance(document, list):
        for item in document:
            yield from _secret_values(item)
    elif isinstance(document, dict):
        for name, value in document.items():
            if isinstance(value, str) and SECRET_NAME.search(str(name)):
                yield value.removeprefix("Bearer ")
            yield from _secret_values(value)


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self.values = sorted({value for value in values if len(value) >= _SHORTEST}, key=len, reverse=True)

    @classmethod
    def of(cls, *documents: Any) -> Secrets:
        return cls(_secret_values(list(documents)))

    def hide(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, HIDDEN)
        return text

    def split(self, text: str) -> tuple[str, str]:
        """Streamed text as what can be shown now, and an end that may be the start of a key."""
        text = self.hide(text)
        longest = len(self.values[0]) if self.values else 0
        for start in range(max(0, len(text) - longest), len(text)):
            if any(value.startswith(text[start:]) for value in self.values):
                return text[:start], text[start:]
        return text, ""
