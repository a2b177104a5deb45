"""A gate before every model call that an agent makes in this process, and a meter after it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def install(admit: Callable[[str], bool], report: Callable[[str, int, float | None], object]) -> None:
    """Both are given the Hermes session's id. A cost of None is an unknown price.

    Hermes' side tasks, such as summaries and image descriptions, are metered but pass no gate.
    """
    from hermes_cli import middleware
    from hermes_state import SessionDB

    call_model = middleware.run_llm_execution_middleware

    # Registered as middleware, a gate that raised would let the call through.
    def gated(*arguments: Any, **call: Any) -> Any:
        if not admit(call["session_id"]):
            raise InterruptedError("Retinue did not admit this model call")
        return call_model(*arguments, **call)

    middleware.run_llm_execution_middleware = gated

    def meter(name: str) -> None:
        book = getattr(SessionDB, name)

        def metered(db: Any, session_id: str, *arguments: Any, **usage: Any) -> Any:
            if tokens := sum(usage.get(kind) or 0 for kind in _TOKENS):
                report(session_id, tokens, usage.get("estimated_cost_usd"))
            return book(db, session_id, *arguments, **usage)

        setattr(SessionDB, name, metered)

    meter("queue_token_counts" if hasattr(SessionDB, "queue_token_counts") else "update_token_counts")
    meter("record_auxiliary_usage")
