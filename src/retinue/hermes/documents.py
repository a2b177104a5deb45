"""Reading and editing a profile's YAML and dotenv files, keeping the person's comments."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dotenv import dotenv_values, set_key, unset_key
from dotenv.parser import parse_stream
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver

from .. import scratch
from ..errors import Conflict
from ..paths import decode, write_private

Document = dict[str, Any]


def read_text(path: Path) -> str:
    """A missing file is an empty one."""
    try:
        return decode(path.read_bytes(), path)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Conflict(f"Cannot read {path}: {error.strerror}. Check its owner and permissions.") from None


_VERSION = (1, 1)  # Hermes' YAML, in which `no` and `off` are false.


class _Resolver(VersionedResolver):
    """For writing. Setting the version would put a line about it in the file."""

    processing_version = _VERSION


def _load(path: Path, yaml: YAML) -> Document:
    text = read_text(path)
    try:
        document = yaml.load(text) if text else None
    except DuplicateKeyError as error:
        # Hermes 0.19.0 takes the last of them, and later releases none of the file.
        line = error.problem_mark.line + 1
        raise Conflict(
            f"{path} gives a name for the second time on line {line}. Keep one of the two."
        ) from None
    except (YAMLError, ValueError) as error:  # The second is for a date that no calendar has.
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        unseen = re.search(r"^ *[\t\xa0]|:\xa0", text, re.MULTILINE)
        remedy = "Put plain spaces for its tabs and no-break spaces" if unseen else "Correct it and try again"
        raise Conflict(f"{path} is not valid YAML{where}. {remedy}.") from None
    if not isinstance(document, dict | None):
        raise Conflict(f"{path} should hold `name: value` lines. Correct it and try again.")
    return document or {}


def read_yaml(path: Path) -> Document:
    yaml = YAML(typ="safe")
    yaml.version = _VERSION
    return _load(path, yaml)


@contextmanager
def edit_yaml(path: Path) -> Iterator[Document]:
    yaml = YAML()
    yaml.Resolver = _Resolver
    yaml.preserve_quotes = True
    yaml.width = 1 << 30
    document = _load(path, yaml)
    yield document
    text = io.StringIO()
    yaml.dump(document, text)
    write_private(path, text.getvalue())


def as_text(value: object) -> str:
    """JSON and YAML can carry half a surrogate pair, which is not text."""
    return str(value or "").encode(errors="replace").decode()


def dig(document: Any, *keys: str) -> Any:
    """The value at that path, or None. People leave sections empty or put a word there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def mapping(document: Any, *keys: str) -> Document:
    """The mapping at that path, or an empty one."""
    return found if isinstance(found := dig(document, *keys), dict) else {}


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


def skipped_env_lines(path: Path) -> list[int]:
    """The lines that are neither `NAME=value` nor comments, which Hermes passes over."""
    return [
        line.original.line + line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
        for line in parse_stream(io.StringIO(read_text(path)))
        if line.error or (line.key and (line.value is None or not line.key.isidentifier()))
    ]


def write_env(path: Path, values: Mapping[str, str | None]) -> None:
    """Set these variables, and remove those that are None, all in one step."""
    if not values:
        return
    with scratch.folder(path.parent) as folder:
        # A copy as plain UTF-8, since python-dotenv takes a BOM for part of the first name.
        (draft := Path(folder, path.name)).write_text(before := read_text(path), encoding="utf-8")
        for name, value in values.items():
            if value is not None:
                set_key(draft, name, value, quote_mode="auto")
            elif name in dotenv_values(draft, interpolate=False):
                unset_key(draft, name)
        if (text := read_text(draft)) != before:
            write_private(path, text)
