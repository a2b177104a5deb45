"""Takes repeated work out of what Hermes asks of Python and its libraries. No result may change."""

from __future__ import annotations

import dataclasses
import functools
import importlib.metadata
import importlib.util
import marshal
import os
import re
import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from .tuning_memory import remembering, stamp


def _regular_expressions() -> None:
    compiler: Any = re._compiler  # type: ignore[attr-defined]

    def key(pattern: object, flags: int = 0) -> Hashable:
        return (pattern, flags) if type(pattern) in (str, bytes) else None

    compiler.compile = remembering("regex", compiler.compile, key)


def _data_classes() -> None:
    """Each writes the source of its methods and compiles it."""
    compiled = remembering("dataclass", lambda source: compile(source, "<string>", "exec", 0, True), str)
    dataclasses.exec = lambda source, *scopes: exec(compiled(source), *scopes)  # type: ignore[attr-defined]


def _installed_paths() -> None:
    """Hermes resolves the path of each of its tool modules, step by step from the root."""
    package: Any = importlib.util.find_spec("hermes_cli")
    hermes = f"{Path(package.origin).parents[1]}{os.sep}"

    def key(path: object, *, strict: bool = False) -> Hashable:
        text = str(path)
        return text if text.startswith(hermes) and text.endswith(".py") and not strict else None

    os.path.realpath = remembering("realpath", os.path.realpath, key)


def _entry_points() -> None:
    """Each look for plugins reads the metadata of every installed package."""
    scan = importlib.metadata.entry_points
    everything = functools.lru_cache(4)(lambda _: scan())

    def entry_points(**wanted: Any) -> Any:
        return everything(frozenset((path, stamp(path)) for path in sys.path)).select(**wanted)

    entry_points()
    importlib.metadata.entry_points = entry_points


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


def _first_chunk() -> None:
    """The OpenAI client builds the schemas of an answer's parts when it first meets one."""
    if chunk := getattr(sys.modules.get("openai.types.chat"), "ChatCompletionChunk", None):
        chunk.construct(choices=[{"delta": {"tool_calls": [{"function": {}}]}}], usage={})


def install(*, learning: bool) -> None:
    _regular_expressions()
    _data_classes()
    _installed_paths()
    if not learning:
        _entry_points()
        _plain_messages()
        _first_chunk()
