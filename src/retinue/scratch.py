"""Temporary folders. Each is named for its process, so that the next server removes what a kill has left."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import psutil

_NAME = re.compile(r"\.retinue-(\d{1,9})-\w+")


def folder(inside: Path | None = None) -> TemporaryDirectory[str]:
    """A private folder, hidden from Hermes' lists of profiles and plugins."""
    return TemporaryDirectory(prefix=f".retinue-{os.getpid()}-", dir=inside, ignore_cleanup_errors=True)


def sweep(folders: Iterable[Path]) -> None:
    """Call it before this process has made any: in a container, the last server had the same number."""
    for parent in (Path(gettempdir()), *folders):
        for path in parent.glob(".retinue-*"):
            if (name := _NAME.fullmatch(path.name)) and not _is_another_process(int(name[1])):
                shutil.rmtree(path, ignore_errors=True)


def _is_another_process(pid: int) -> bool:
    return pid != os.getpid() and psutil.pid_exists(pid)
