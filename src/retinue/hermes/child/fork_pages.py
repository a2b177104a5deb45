"""Keeps the fork server's memory shared: a page that a worker writes to becomes that worker's own copy."""

from __future__ import annotations

import ctypes
import gc
import sys
import types
from collections.abc import Callable, Iterable

# What modules are made of. None has anything to do when it is freed.
_LASTING = frozenset(
    {
        *(str, bytes, int, float, tuple, frozenset, list, set, dict, property, classmethod, staticmethod),
        *(types.CodeType, types.FunctionType, types.CellType, types.ModuleType, types.BuiltinFunctionType),
    }
)
_IMMORTAL = 1 << 29  # No true count of references is this high.


def _immortalize(objects: list[object], make_immortal: Callable[[object], None]) -> None:
    """And all that they lead to."""
    while objects:
        parts = gc.get_referents(*objects)
        for item in objects:
            if type(item) is types.CodeType:
                parts += item.co_consts, item.co_names, item.co_name, item.co_qualname, item.co_filename
            elif type(item) is dict:
                parts += item
        item = None
        # In one call: a variable would take one more off the count, and Python would count again.
        list(map(make_immortal, filter(_lasts, objects)))
        objects = [part for part in parts if sys.getrefcount(part) < _IMMORTAL and _lasts(part)]


def _lasts(item: object) -> bool:
    return type(item) in _LASTING or issubclass(type(item), type)


def freeze(code: Iterable[types.CodeType]) -> None:
    """Stop Python's two kinds of bookkeeping, counting references and collecting, for all that is loaded."""
    if make_immortal := getattr(ctypes.pythonapi, "_Py_SetImmortal", None):  # Python 3.14 and later
        make_immortal.argtypes, make_immortal.restype = [ctypes.py_object], None
        _immortalize([*gc.get_objects(), *code], make_immortal)
    gc.freeze()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc
        trim(0)
