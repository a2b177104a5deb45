"""Telling one installed Hermes from another, without loading it."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_PARTS = ("agent", "cron", "hermes_cli", "tools", "tui_gateway", "model_tools", "run_agent", "toolsets")


def _sources(path: Path) -> Iterator[str]:
    if path.is_file():
        yield str(path)
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name.isidentifier() and name != "__pycache__"]
        yield from (f"{folder}/{name}" for name in names if name.endswith(".py"))


def _paths() -> Iterator[Path]:
    yield Path(__file__).resolve().parent  # Retinue's patches are as much a part of the result as Hermes is.
    for spec in filter(None, map(importlib.util.find_spec, _PARTS)):
        yield from map(Path, spec.submodule_search_locations or [str(spec.origin)])
        if spec.name == "run_agent":
            yield from Path(str(spec.origin)).parent.glob("hermes_*.py")


def fingerprint() -> str:
    """Changes with any edit of Hermes' source, which in a git checkout leaves the version as it was."""
    digest = hashlib.sha256(sys.version.encode())
    for source in sorted(source for path in _paths() for source in _sources(path)):
        status = os.stat(source)  # noqa: PTH116 - there are over a thousand
        digest.update(os.fsencode(f"{source} {status.st_mtime_ns} {status.st_size}\n"))
    return digest.hexdigest()[:24]
