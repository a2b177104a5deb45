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

_MOST = 4096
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
) -> Callable[..., Any]:
    """`key` takes the function's arguments and names all that its result depends on, or None for unknown."""
    results = _results.setdefault(name, {})

    @functools.wraps(function)
    def remembered(*arguments: Any, **options: Any) -> Any:
        try:
            known = key(*arguments, **options)
        except TypeError:  # This release passes arguments that the key does not cover.
            known = None
        if known in results and not learning:
            return results[known]
        result = function(*arguments, **options)
        if known is not None and len(results) < _MOST and keep(result):
            results[known] = result
        return result

    return remembered


def saved() -> bytes:
    copyreg.pickle(CodeType, lambda code: (marshal.loads, (marshal.dumps(code),)))
    return pickle.dumps({name: results.copy() for name, results in _results.copy().items()})


def restore(memory: bytes) -> None:
    _results.update(pickle.loads(memory))
