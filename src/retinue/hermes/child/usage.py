"""The tokens of one model call: as Hermes booked them, as the provider reported them, or estimated."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from .channel import Params

_CHARACTERS_PER_TOKEN = 4
# A picture costs about 1,500 tokens, however long its encoding is.
_ENCODED_FILE, _FILE_AS_TEXT = re.compile(r"[A-Za-z0-9+/]{6000,}"), "." * 6000
_PROMPT = ("system", "instructions", "messages", "input", "tools", "toolConfig")


@dataclass(frozen=True)
class Usage:
    model: str
    uncached: int
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cost: float | None = None  # None is an unknown price.
    is_estimate: bool = False

    def __bool__(self) -> bool:
        return bool(self.uncached or self.cache_read or self.cache_write or self.output)

    def priced(self, agent: Any) -> Usage:
        from agent.usage_pricing import CanonicalUsage, estimate_usage_cost

        counts = CanonicalUsage(self.uncached, self.output, self.cache_read, self.cache_write)
        route = {"provider": agent.provider, "base_url": agent.base_url, "api_key": agent.api_key}
        cost = estimate_usage_cost(self.model, counts, **route).amount_usd
        return replace(self, cost=None if cost is None else float(cost))


def booked(counts: Params) -> Usage:
    kinds = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
    uncached, cache_read, cache_write, output = (counts.get(kind) or 0 for kind in kinds)
    return Usage(
        counts.get("model") or "", uncached, cache_read, cache_write, output, counts.get("estimated_cost_usd")
    )


def _count_reasoning(usage: Any) -> None:
    """Gemini and xAI bill reasoning as output, but have it only in the total. Hermes' books gain too."""
    total, prompt, output = (
        getattr(usage, f"{kind}_tokens", None) for kind in ("total", "prompt", "completion")
    )
    if total and prompt and total > prompt + (output or 0):
        usage.completion_tokens = total - prompt


def reported(agent: Any, response: Any) -> Usage:
    from agent.usage_pricing import normalize_usage

    _count_reasoning(usage := getattr(response, "usage", None))
    counts = normalize_usage(usage, provider=agent.provider, api_mode=agent.api_mode)
    return booked(vars(counts) | {"model": agent.model})


def _fields(value: object) -> object:
    return {name: item for name, item in getattr(value, "__dict__", {}).items() if item}


def _tokens(value: object) -> int:
    text = _ENCODED_FILE.sub(_FILE_AS_TEXT, json.dumps(value, default=_fields, ensure_ascii=False))
    # Bytes, because a character of Chinese is most of a token.
    return len(text.encode(errors="replace")) // _CHARACTERS_PER_TOKEN


def estimated(agent: Any, request: Params, response: Any = "") -> Usage:
    said = next(
        filter(None, (getattr(response, name, None) for name in ("choices", "content", "output"))), response
    )
    prompt = [request[part] for part in _PROMPT if part in request]
    return Usage(agent.model, _tokens(prompt), output=_tokens(said), is_estimate=True)


def broke_off(error: BaseException | None) -> bool:
    """Whether the connection ended in the middle of an answer, which the provider bills."""
    return error is not None and (
        "without sending complete message" in str(error) or broke_off(error.__cause__)
    )
