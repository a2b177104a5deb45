"""Takes repeated work out of a forked worker. Nothing here may change what Hermes does."""

from __future__ import annotations

import dataclasses
import functools
import gc
import hashlib
import io
import marshal
import os
import pickle
import re
import shutil
import sys
from collections.abc import Callable, Hashable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from . import tuning_memory, tuning_tls
from .tuning_memory import remembering, stamp

# Python's own threshold would walk again and again through what importing Hermes makes, which all stays.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
# What decides which Python a command runs, and what that Python can import.
_TOOLCHAIN = re.compile(r"PATH|HOME|(PY|PIP_|VIRTUAL_ENV|CONDA_|LD_).*")


def _regular_expressions() -> None:
    compiler: Any = re._compiler  # type: ignore[attr-defined]

    def key(pattern: object, flags: int = 0) -> Hashable:
        return (pattern, flags) if type(pattern) in (str, bytes) else None

    compiler.compile = remembering("regex", compiler.compile, key)


def _data_classes() -> None:
    """Each writes the source of its methods and compiles it."""
    compiled = remembering("dataclass", lambda source: compile(source, "<string>", "exec", 0, True), str)
    dataclasses.exec = lambda source, *scopes: exec(compiled(source), *scopes)  # type: ignore[attr-defined]


def _decoy_password() -> None:
    """A bundled plugin hashes this at import, only to have something to compare an unknown user's with."""

    def key(password: object, *, salt: object, **costs: int) -> Hashable:
        return tuple(costs.items()) if password == b"dummy-password-for-constant-time-verify" else None

    hashlib.scrypt = remembering("decoy", hashlib.scrypt, key)


def _yaml(load: Callable[..., Any]) -> Callable[..., Any]:
    def text(source: Any) -> Hashable:
        if isinstance(source, str | bytes):
            return source
        if not (isinstance(source, io.IOBase) and source.seekable()):
            return None
        start, content = source.tell(), source.read()
        source.seek(start)
        return content  # type: ignore[no-any-return]

    def pickled(*arguments: Any, **options: Any) -> bytes:
        return pickle.dumps(load(*arguments, **options))

    parse = remembering(f"yaml {load.__module__}", pickled, text)
    return lambda *arguments, **options: pickle.loads(parse(*arguments, **options))  # Each caller's own copy.


def _tool_scan(scan: Callable[..., bool]) -> Callable[..., Any]:
    """Hermes parses the source of each tool module to see whether it registers a tool."""
    return remembering("tool scan", scan, lambda path: (str(path), stamp(str(path))))


def _toolchain_probe(run: Callable[..., Any]) -> Callable[..., Any]:
    """Hermes starts Python and pip five times, to describe them in the system prompt."""

    def key(command: list[str]) -> Hashable:
        program = shutil.which(command[0]) or ""
        if Path(program).parent.name == "shims":  # A version manager chooses by the working directory.
            return None
        variables = sorted(item for item in os.environ.items() if _TOOLCHAIN.fullmatch(item[0]))
        return *command, *variables, *map(stamp, [program, *os.get_exec_path()])

    return remembering("toolchain", run, key, keep=lambda result: result[0] >= 0)


def _bundle_check(check: Callable[..., None]) -> Callable[..., Any]:
    """Hermes loads a CA bundle to see that it can."""
    return remembering("bundle", check, lambda label, path, **how: (label, path, stamp(path), *how.items()))


def _skipped(_: object) -> Callable[..., Any]:
    return lambda *_, **__: {}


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


# By module: functions, and what wraps each. A release that lacks one goes without.
_REMEMBERED: dict[str, dict[str, Callable[[Any], Any]]] = {
    "hermes_yaml": {"safe_load": _yaml},
    "utils": {"fast_safe_load": _yaml, "base_url_hostname": functools.lru_cache},
    "tools.registry": {"_module_registers_tools": _tool_scan},
    "tools.env_probe": {"_run": _toolchain_probe},
    "agent.ssl_guard": {"_validate_bundle_path": _bundle_check},
}
_CHANGED: dict[str, dict[str, Callable[[Any], Any]]] = {
    # It lists every provider's models for a menu that only Hermes' own terminal has.
    "hermes_cli.model_switch_providers": {"prewarm_picker_cache_async": _skipped},
    # It reads every skill for that terminal's banner.
    "hermes_cli.banner": {"get_available_skills": _skipped},
}


def install(*, learning: bool) -> None:
    """Call this before Hermes is imported: a module is tuned before any other can take its functions."""
    tuning_memory.learning = learning
    _regular_expressions()
    _data_classes()
    _decoy_password()
    if not learning:
        tuning_tls.install()
        _plain_messages()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    wrappers = _REMEMBERED if learning else _REMEMBERED | _CHANGED
    execute = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        execute(loader, module)
        for name, wrap in wrappers.get(loader.name, {}).items():
            if name in vars(module):
                setattr(module, name, wrap(getattr(module, name)))

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]
