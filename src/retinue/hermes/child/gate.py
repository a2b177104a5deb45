"""A gate before every model call that an agent makes in this process."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import patches


def install(admit: Callable[[str], bool]) -> None:
    """`admit` is given the Hermes session's id. Hermes' side tasks, such as summaries, pass no gate."""

    @patches.GATE.apply
    def gated(stock: Callable[..., Any], *arguments: Any, **call: Any) -> Any:
        if not admit(call["session_id"]):
            raise InterruptedError("Retinue did not admit this model call")
        return stock(*arguments, **call)
