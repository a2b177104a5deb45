"""Reads the JSON files that Telem's tools share."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .errors import Failure
from .hermes import profile


def default_folder() -> Path:
    return Path.home() / ".telem"


def user_folder() -> Path:
    # No shell reads a `.env`, so its `~` is still there.
    named = profile.variable("TELEM_CONFIG_DIR")
    return Path(named).expanduser().absolute() if named else default_folder()


def read_object(path: Path, keys: Iterable[str]) -> dict[str, Any]:
    """Return a file's JSON object, or an empty one, with any `Api_Key` respelled as `keys` has it."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise Failure(f"{path} is not readable as UTF-8 JSON ({error}). Repair or delete it.") from None
    if not isinstance(content, dict):
        raise Failure(f"{path} must hold a JSON object. Repair or delete it.")
    spellings = {key.lower(): key for key in keys}
    return {spellings.get(re.sub(r"[-_\s]", "", key).lower()) or key: value for key, value in content.items()}
