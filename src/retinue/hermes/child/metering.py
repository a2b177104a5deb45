"""A gate before every model call that an agent makes in this process, and a meter after it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import gate, patches

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def install(admit: Callable[[str], bool], report: Callable[[str, int, float | None], object]) -> None:
    """Both are given the Hermes session's id. A cost of None is an unknown price.

    Hermes' side tasks, such as summaries and image descriptions, are metered but pass no gate.
    """
    gate.install(admit)

    def metered(book: Callable[..., Any], db: Any, session_id: str, *arguments: Any, **usage: Any) -> Any:
        if tokens := sum(usage.get(kind) or 0 for kind in _TOKENS):
            report(session_id, tokens, usage.get("estimated_cost_usd"))
        return book(db, session_id, *arguments, **usage)

    patches.METER.apply(metered)
    patches.AUXILIARY_METER.apply(metered)
