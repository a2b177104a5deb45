"""Hermes 0.19.0 installs a plugin without its dependencies."""

from __future__ import annotations

import shlex
import shutil
import sys
from pathlib import Path

from ..hermes.documents import read_yaml


def how_to_install(error: ModuleNotFoundError) -> str:
    needed = read_yaml(Path(__file__).parent.parent / "plugin.yaml")["python_dependencies"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    installer = uv if shutil.which("uv") else [sys.executable, "-m", "pip", "install"]
    return f"The package {error.name} is missing. Run: {shlex.join([*installer, *needed])}"
