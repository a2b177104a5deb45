"""Replacing a function of Hermes, in a way that notices when a release has renamed or moved it."""

from __future__ import annotations

import functools
import importlib.util
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

# Where a module may have imported a patched function by name.
_PACKAGES = ("agent.", "cron.", "hermes_cli.", "tools.", "tui_gateway.", "model_tools", "run_agent")


def _owner_and_name(target: str) -> tuple[Any, str] | None:
    module, _, path = target.partition(":")
    classes, _, name = path.rpartition(".")
    with suppress(ImportError, AttributeError):
        owner = pkgutil.resolve_name(f"{module}:{classes}")
        if callable(getattr(owner, name)):
            return owner, name
    return None


def _exists(feature: str) -> bool:
    return bool(_owner_and_name(feature) if ":" in feature else importlib.util.find_spec(feature))


def _holders(name: str, function: object) -> list[ModuleType]:
    modules = (module for key, module in sys.modules.copy().items() if key.startswith(_PACKAGES))
    return [module for module in modules if getattr(module, "__dict__", {}).get(name) is function]


@dataclass(frozen=True)
class Patch:
    """A row of the table in `patches.py`."""

    target: str  # `module:function` or `module:Class.method`. Of several, the first that exists.
    reason: str
    safeguard: str = ""  # The safeguard that fails without it.
    only_with: str = ""  # A module or a target by which to know the releases that need the patch.
    only_without: str = ""
    everywhere: bool = False  # Also in each module that has already imported the target by name.
    in_gateway: bool = False  # The gateway checks it as it starts. No other process may import its target.

    def is_needed(self) -> bool:
        if self.only_without and _exists(self.only_without):
            return False
        return not self.only_with or _exists(self.only_with)

    def _find(self) -> tuple[Any, str] | None:
        return next(filter(None, map(_owner_and_name, self.target.split())), None)

    def is_missing(self) -> bool:
        """Whether this release needs the patch and lacks its target. The conformance check reports that."""
        return self.is_needed() and not self._find()

    def apply(self, replacement: Callable[..., Any]) -> None:
        """Have each call of the target call `replacement(stock, *arguments, **options)`. Also a decorator."""
        if not (found := self.is_needed() and self._find()):
            return
        owner, name = found
        stock = getattr(owner, name)

        @functools.wraps(stock, updated=())
        def patched(*arguments: Any, **options: Any) -> Any:
            return replacement(stock, *arguments, **options)

        for holder in (owner, *(_holders(name, stock) if self.everywhere else ())):
            setattr(holder, name, patched)

    def return_always(self, result: object = None) -> None:
        self.apply(lambda *_, **__: result)
