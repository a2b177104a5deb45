"""Results of pure functions, worked out once in the rehearsal and inherited by every forked worker."""

from __future__ import annotations

import copyreg
import functools
import marshal
import os
import pickle
from collections.abc import Callable, Hashable
from types import CodeType
from typing import Any

_UNKNOWN = object()
_results: dict[str, dict[Hashable, Any]] = {}
learning = False  # The rehearsal is the reference, so it works everything out.


def stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - a thousand of these precede each wake
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def remembering(
    name: str,
    function: Callable[..., Any],
    key: Callable[..., Hashable | None],
    keep: Callable[[Any], bool] = lambda _: True,
    most: int = 4096,
) -> Callable[..., Any]:
    """`key` takes the function's arguments and names all that its result depends on, or None for unknown."""
    results = _results.setdefault(name, {})

    @functools.wraps(function)
    def remembered(*arguments: Any, **options: Any) -> Any:
        try:
            known = key(*arguments, **options)
        except TypeError:  # This release passes arguments that the key does not cover.
            known = None
        if not learning and (result := results.get(known, _UNKNOWN)) is not _UNKNOWN:
            return result
        result = function(*arguments, **options)
        if known is not None and keep(result):
            if len(results) >= most:
                results.clear()
            results[known] = result
        return result

    return remembered


def saved() -> bytes:
    copyreg.pickle(CodeType, lambda code: (marshal.loads, (marshal.dumps(code),)))
    return pickle.dumps({name: results.copy() for name, results in _results.copy().items()})


def restore(memory: bytes) -> None:
    _results.update(pickle.loads(memory))
