"""Takes repeated work out of what Hermes asks of Python and its libraries. No result may change."""

from __future__ import annotations

import dataclasses
import marshal
import re
import sys
from collections.abc import Hashable
from typing import Any

from .tuning_memory import remembering


def _regular_expressions() -> None:
    compiler: Any = re._compiler  # type: ignore[attr-defined]

    def key(pattern: object, flags: int = 0) -> Hashable:
        return (pattern, flags) if type(pattern) in (str, bytes) else None

    compiler.compile = remembering("regex", compiler.compile, key)


def _data_classes() -> None:
    """Each writes the source of its methods and compiles it."""
    compiled = remembering("dataclass", lambda source: compile(source, "<string>", "exec", 0, True), str)
    dataclasses.exec = lambda source, *scopes: exec(compiled(source), *scopes)  # type: ignore[attr-defined]


def _plain_messages() -> None:
    """The OpenAI client walks each message against its type hints, to turn model objects into plain data."""
    completions: Any = sys.modules.get("openai.resources.chat.completions.completions")
    if not (transform := getattr(completions, "maybe_transform", None)):
        return

    def maybe_transform(body: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        bulk = {name: body[name] for name in ("messages", "tools") if isinstance(body.get(name), list)}
        try:
            marshal.dumps(bulk)  # It takes plain data only.
        except ValueError:
            bulk = {}
        return transform(body | {name: [] for name in bulk}, *arguments, **options) | bulk

    completions.maybe_transform = maybe_transform


def install(*, learning: bool) -> None:
    _regular_expressions()
    _data_classes()
    if not learning:
        _plain_messages()
