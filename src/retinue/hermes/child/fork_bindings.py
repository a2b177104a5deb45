"""Notices a plugin that has rebound a function which shared modules had already imported by name.

In a stock backend those modules may be imported after the plugin, and then take its function.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable
from types import FunctionType
from typing import Any


class Bindings:
    def __init__(self, modules: Iterable[str]) -> None:
        places = defaultdict[object, list[tuple[dict[str, Any], str]]](list)
        for module in modules:
            for name, value in (scope := vars(sys.modules[module])).items():
                if isinstance(value, FunctionType | type):
                    places[value].append((scope, name))
        self._imported = [
            (value, scope, name)
            for value, holders in places.items()
            if len(holders) > 1
            for scope, name in holders
            if scope["__name__"] == getattr(value, "__module__", None)
        ]

    def rebound(self) -> str | None:
        """The first of them that its own module no longer holds."""
        changed = ((scope, name) for value, scope, name in self._imported if scope.get(name) is not value)
        return next((f"{scope['__name__']}.{name}" for scope, name in changed), None)
