"""Reading and editing a profile's YAML and dotenv files, keeping the person's comments."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from dotenv import dotenv_values, set_key, unset_key
from dotenv.parser import parse_stream
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.emitter import RoundTripEmitter, ScalarAnalysis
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


class _Emitter(RoundTripEmitter):
    """Quotes text inside braces or brackets if it holds a character at which Hermes' parsers differ."""

    def analyze_scalar(self, scalar: str) -> ScalarAnalysis:
        analysis: ScalarAnalysis = super().analyze_scalar(scalar)
        analysis.allow_flow_plain &= ":" not in scalar and "?" not in scalar
        return analysis


def _parse(text: str, *, pure: bool) -> object:
    yaml = YAML(typ="safe", pure=pure)
    yaml.version = _VERSION
    return yaml.load(text)


def _parse_as_hermes(text: str) -> object:
    """The fast parser refuses some valid YAML, such as a URL in `{url: http://host}`, which Hermes reads."""
    try:
        return _parse(text, pure=False)
    except YAMLError:
        return _parse(text, pure=True)


def _load(path: Path, parse: Callable[[str], object]) -> Document:
    text = read_text(path)
    try:
        document = parse(text) if text else None
    except DuplicateKeyError as error:
        # Hermes 0.19.0 takes the last of them, and later releases none of the file.
        line = error.problem_mark.line + 1
        raise Conflict(
            f"{path} has the same name twice, the second time on line {line}. Keep one of the two."
        ) from None
    except (YAMLError, ValueError) as error:  # The second is for a date that no calendar has.
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        unseen = re.search(r"^ *[\t\xa0]|:\xa0", text, re.MULTILINE)
        remedy = (
            "Replace its tabs and no-break spaces with plain spaces" if unseen else "Correct it and try again"
        )
        raise Conflict(f"{path} is not valid YAML{where}. {remedy}.") from None
    if not isinstance(document, dict | None):
        raise Conflict(f"{path} should hold `name: value` lines. Correct it and try again.")
    return document or {}


def read_yaml(path: Path) -> Document:
    return _load(path, _parse_as_hermes)


@contextmanager
def edit_yaml(path: Path) -> Iterator[Document]:
    """Give the file's content to change. It is replaced only by text that reads back as that content."""
    yaml = YAML()
    yaml.Resolver, yaml.Emitter = _Resolver, _Emitter
    yaml.preserve_quotes = True
    yaml.width = 1 << 30
    document = _load(path, yaml.load)
    yield document
    yaml.dump(document, text := io.StringIO())
    try:
        is_faithful = _same(_parse_as_hermes(text.getvalue()), document)
    except (YAMLError, ValueError):
        is_faithful = False
    if not is_faithful:
        raise Conflict(f"{path} cannot be rewritten without changing its meaning. Make this change by hand.")
    write_private(path, text.getvalue())


def _same(read: object, meant: object) -> bool:
    if isinstance(read, dict) and isinstance(meant, dict):
        return set(read) == set(meant) and all(_same(read[key], meant[key]) for key in read)
    if isinstance(read, list) and isinstance(meant, list | tuple):
        return len(read) == len(meant) and all(map(_same, read, meant))
    # The two loaders give dates and sets in different forms, and NaN equals nothing.
    return read == meant or read != read or (isinstance(read, date | set) and not isinstance(meant, str))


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
