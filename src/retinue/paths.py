"""Where Hermes and Retinue keep their files. The CLI imports this, so it must stay light."""

from __future__ import annotations

import fcntl
import io
import os
from contextlib import suppress
from pathlib import Path

from .errors import Conflict

MAX_UPLOAD_BYTES = 20 << 20


def hermes_root() -> Path:
    """The main profile's home, also when HERMES_HOME names another profile."""
    home = Path(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes").expanduser().absolute()
    return home.parent.parent if home.parent.name == "profiles" else home


def data_dir(root: Path) -> Path:
    return root / "retinue"


def address_file(root: Path) -> Path:
    """The file that holds the running server's URL and the CLI's token."""
    return data_dir(root) / "server.json"


def database_file(root: Path) -> Path:
    return data_dir(root) / "retinue.db"


def server_lock_file(root: Path) -> Path:
    """The running server holds a lock on this file."""
    return data_dir(root) / "server.lock"


def standby_file(root: Path) -> Path:
    """It exists from when a home is restored until the owner has it take over from its original."""
    return data_dir(root) / "standby"


def is_locked(path: Path) -> bool:
    """Whether a process holds the file's lock. Unlike a stored process id, a lock is never copied."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def log_file(root: Path) -> Path:
    return data_dir(root) / "retinue.log"


def decode(data: bytes, label: object) -> str:
    """The text, without a BOM and with plain line ends. `label` names the file in the error."""
    with suppress(UnicodeError):
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
        if "\0" not in text:  # UTF-16 can pass for UTF-8, with these between its letters.
            return text
    raise Conflict(f"{label} is not UTF-8 text. Save it as UTF-8.")


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by this user alone. A symbolic link stays a link."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(0o600)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
