"""Keeps the fork server's memory shared: a page that a worker writes to becomes that worker's own copy."""

from __future__ import annotations

import ctypes
import gc
from collections.abc import Iterable
from types import CodeType


def _constants(roots: Iterable[object]) -> list[object]:
    found = list(roots)
    for item in found:  # The list grows as it is walked.
        if type(item) is CodeType:
            found += item.co_consts, item.co_name, item.co_qualname, item.co_filename
        elif type(item) is tuple or type(item) is frozenset:
            found += item
    return found


def freeze(code: Iterable[CodeType]) -> None:
    """Stop Python's two kinds of bookkeeping from writing to what is loaded now."""
    # Defining a function counts a reference to its code, name and docstring, unless they are immortal.
    if immortalize := getattr(ctypes.pythonapi, "_Py_SetImmortal", None):  # Python 3.13 and later
        immortalize.argtypes, immortalize.restype = [ctypes.py_object], None
        # In one call: a loop's variable would take one more off the count, and Python would count again.
        list(map(immortalize, _constants(code)))
    gc.freeze()
