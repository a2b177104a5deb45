"""Where Hermes and Retinue keep their files. The CLI imports this, so it must stay light."""

from __future__ import annotations

import os
from pathlib import Path


def hermes_root() -> Path:
    """The main profile's home, also when HERMES_HOME names another profile."""
    home = Path(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes").expanduser().absolute()
    return home.parent.parent if home.parent.name == "profiles" else home


def data_dir(root: Path) -> Path:
    return root / "retinue"


def address_file(root: Path) -> Path:
    """Holds the running server's URL and the CLI's token."""
    return data_dir(root) / "server.json"


def log_file(root: Path) -> Path:
    return data_dir(root) / "retinue.log"


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by this user alone. A symbolic link stays a link."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
