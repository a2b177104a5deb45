"""Digests of a module's globals, for processes that are forked from one another and so hash text alike."""

from __future__ import annotations

import io
import itertools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

State = set[tuple[str, int]]
_DEPTH = 4
_PLAIN = frozenset({str, bytes, int, float, bool, type(None), re.Pattern})


def state(module: ModuleType, is_hermes: Callable[[str], bool]) -> State:
    """Each global's name and the digest of its value."""

    def members(owner: Any, depth: int) -> Iterator[tuple[str, int]]:
        for name, value in list(vars(owner).items()):
            # A package gains each of its modules as it is imported.
            if not name.startswith("__") and type(value) is not ModuleType:
                yield name, hash(essence(value, depth))

    def essence(value: Any, depth: int) -> object:
        kind = type(value)
        if kind in _PLAIN or issubclass(kind, PurePath) or kind.__module__ in ("datetime", "uuid"):
            return value
        if kind is FunctionType:
            own = depth and value.__module__ == module.__name__
            defaults = own and essence((value.__defaults__, value.__kwdefaults__), depth)
            return value.__code__.co_filename, value.__code__.co_qualname, defaults
        if issubclass(kind, type):
            own = depth and value.__module__ == module.__name__
            return value.__module__, value.__qualname__, own and tuple(members(value, depth - 1))
        if issubclass(kind, io.IOBase):
            return os.getpid()  # A worker's streams are its own.
        if depth and issubclass(kind, dict | list | tuple):
            items = itertools.chain(*value.items()) if issubclass(kind, dict) else list(value)
            return tuple(essence(item, depth - 1) for item in items)
        if depth and issubclass(kind, set | frozenset):
            return frozenset(essence(item, depth - 1) for item in list(value))
        own = depth and is_hermes(kind.__module__) and kind.__dictoffset__
        return kind.__qualname__, own and tuple(members(value, depth - 1))

    return set(members(module, _DEPTH))
