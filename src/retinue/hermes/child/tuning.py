"""Takes repeated work out of a forked worker. Nothing here may change what Hermes does.

Each entry saves at least 10 ms of a wake or a turn on some release. Less is not worth the risk.
"""

from __future__ import annotations

import functools
import gc
import io
import marshal
import os
import pickle
import re
import shutil
from collections.abc import Callable, Hashable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from . import tuning_libraries, tuning_memory
from .tuning_memory import remembering, stamp

# Python's own threshold would walk again and again through what importing Hermes makes, which all stays.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_MOST_MESSAGES = 50_000
# What decides which Python a command runs, and what that Python can import.
_TOOLCHAIN = re.compile(r"PATH|HOME|(PY|PIP_|CONDA_|LD_|VIRTUAL_ENV).*")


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


def _per_message(measure: Callable[..., Any]) -> Callable[..., Any]:
    """Hermes hashes every message of the chat again, several times a turn."""

    def key(*arguments: Any) -> Hashable:
        try:
            return hash(marshal.dumps(arguments, 2))  # Later formats differ for equal values.
        except ValueError:
            return None

    return remembering(measure.__name__, measure, key, most=_MOST_MESSAGES)


@functools.lru_cache(1)
def _default_context(*_: str | None) -> object:
    import httpx

    return httpx.create_ssl_context()


def _one_context(build: Callable[..., Any]) -> Callable[..., Any]:
    """Left to httpx, each of Hermes' model clients reads the same CA bundle three times."""

    def build_client(*arguments: Any, verify: object = True, **options: Any) -> Any:
        if verify is True:
            with suppress(OSError):  # Hermes has its own way with a faulty bundle.
                verify = _default_context(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
        return build(*arguments, verify=verify, **options)

    return build_client


def _agent_with_one_context(agent: Any) -> Any:
    name = "_build_keepalive_http_client"
    if isinstance(build := vars(agent).get(name), staticmethod):
        setattr(agent, name, staticmethod(_one_context(build)))
    return agent


def _without_dashboard_login(disabled: Callable[[], set[str]]) -> Callable[[], set[str]]:
    """The setting `plugins.disabled`, for this process. That plugin hashes a decoy password as it loads."""
    return lambda: disabled() | {"dashboard_auth/basic"}


def _skipped(_: object) -> Callable[..., Any]:
    return lambda *_, **__: {}


# By module: functions, and what wraps each. A release that lacks one goes without.
_REMEMBERED: dict[str, dict[str, Callable[[Any], Any]]] = {
    "hermes_yaml": {"safe_load": _yaml},
    "utils": {"fast_safe_load": _yaml},
    "tools.registry": {"_module_registers_tools": _tool_scan},
    "tools.env_probe": {"_run": _toolchain_probe},
    "agent.ssl_guard": {"_validate_bundle_path": _bundle_check},
}
_CHANGED: dict[str, dict[str, Callable[[Any], Any]]] = {
    # It lists every provider's models for a menu that only Hermes' own terminal has.
    "hermes_cli.model_switch_providers": {"prewarm_picker_cache_async": _skipped},
    # It reads every skill for that terminal's banner.
    "hermes_cli.banner": {"get_available_skills": _skipped},
    "hermes_cli.plugins": {"_get_disabled_plugins": _without_dashboard_login},
    "agent.process_bootstrap": {"build_keepalive_http_client": _one_context},
    "run_agent": {"AIAgent": _agent_with_one_context},
    "agent.usage_anchor": {"message_fingerprint": _per_message},
}


def install(*, learning: bool) -> None:
    """Call this before Hermes is imported: a module is tuned before any other can take its functions."""
    tuning_memory.learning = learning
    tuning_libraries.install(learning=learning)
    if not learning:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    wrappers = _REMEMBERED if learning else _REMEMBERED | _CHANGED
    execute = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        execute(loader, module)
        for name, wrap in wrappers.get(loader.name, {}).items():
            if name in vars(module):
                setattr(module, name, wrap(getattr(module, name)))
        if loader.name == "run_agent":  # Most modules are loaded by now, and no agent exists yet.
            gc.freeze()

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]
