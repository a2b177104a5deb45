"""Reading and editing a profile's YAML and dotenv files, keeping the person's comments."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dotenv import dotenv_values, set_key
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..errors import Conflict
from ..paths import write_private

Document = dict[str, Any]


def read_text(path: Path) -> str:
    """A missing file is an empty one."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Conflict(f"Cannot read {path}: {error.strerror}. Check its owner and permissions.") from None
    except UnicodeError:
        raise Conflict(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _load(path: Path, yaml: YAML) -> Document:
    try:
        document = yaml.load(read_text(path))
    except YAMLError as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise Conflict(f"{path} is not valid YAML{where}. Correct it and try again.") from None
    if not isinstance(document, dict | None):
        raise Conflict(f"{path} should hold `name: value` lines. Correct it and try again.")
    return document or {}


def read_yaml(path: Path) -> Document:
    yaml = YAML(typ="safe")
    yaml.allow_duplicate_keys = True  # Hermes accepts them.
    return _load(path, yaml)


@contextmanager
def edit_yaml(path: Path) -> Iterator[Document]:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    document = _load(path, yaml)
    yield document
    text = io.StringIO()
    yaml.dump(document, text)
    write_private(path, text.getvalue())


def dig(document: Any, *keys: str) -> Any:
    """The value at that path, or None. People leave sections empty or put a word there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def section(document: Document, *keys: str) -> Document:
    """The mapping at that path, made if it is missing."""
    for key in keys:
        if not isinstance(document.get(key), dict):
            document[key] = {}
        document = document[key]
    return document


def read_env(path: Path) -> dict[str, str]:
    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: value for name, value in values.items() if value}


def write_env(path: Path, values: dict[str, str]) -> None:
    path.touch(0o600)
    for name, value in values.items():
        set_key(path.resolve(), name, value, quote_mode="auto")
