"""Finds the modules of Hermes that are the same for every profile, so that the fork server may run them.

Each is tried in a throwaway process. It is barred if it reads a variable, touches a file, starts anything,
imports a barred module, or ends up holding something else than it did in the stock backend's rehearsal.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .fork_state import State, state

_SECONDS_FOR_A_TRIAL = 30  # Of the processor's time, so that a busy machine shares the same modules.
# The audit events of defining classes and functions.
_HARMLESS = (
    *("import", "exec", "compile", "marshal.", "pickle.find_class", "builtins.id"),
    *("object.", "function.__new__", "code.__new__", "sys._getframe"),
)
# Variables that a module may read. A bot that sets one gets the stock backend, as for a library's.
_FOR_DEVELOPERS = re.compile("^PYDANTIC_|TEST|DEBUG")


class _Barred(BaseException):
    """Passes through `except Exception` and `except ImportError`."""


class _Trial:
    def __init__(self, names: Collection[str], is_hermes: Callable[[str], bool]) -> None:
        self.names, self._is_hermes = names, is_hermes
        self.barred: set[str] = set()
        self._watching = False

    def _bar(self) -> NoReturn:
        """Every module whose import is under way."""
        self._watching = False
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        self.barred.update(f.f_globals.get("__name__", "") for f in frames if f.f_code.co_name == "<module>")
        self._watching = True
        raise _Barred

    def find_spec(self, name: str, *_: object) -> None:
        if self._is_hermes(name) and (name not in self.names or name in self.barred):
            self._bar()

    def _audit(self, event: str, _: object) -> None:
        if not self._watching or event.startswith(_HARMLESS):
            return
        if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
            self._bar()

    def _watch(self) -> None:
        bar, plain = self._bar, type(os.environ)

        class Environment(plain):  # type: ignore[misc,valid-type]
            __qualname__ = plain.__qualname__

            def __iter__(self) -> Iterator[str]:
                bar()

            def __getitem__(self, name: str) -> Any:
                return super().__getitem__(name) if _FOR_DEVELOPERS.search(name) else bar()

        class SearchPath(list[str]):
            __contains__ = insert = append = remove = __setitem__ = staticmethod(lambda *_: bar())

        os.environ.__class__, sys.path = Environment, SearchPath(sys.path)
        threading.Thread.start = lambda _: bar()  # type: ignore[method-assign,assignment]
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        self._watching = True

    def run(self, stock: Mapping[str, State]) -> list[str]:
        """The modules that pass."""
        self._watch()
        for name in self.names:
            with suppress(_Barred, Exception):
                importlib.import_module(name)
        self._watching = False
        ran = [name for name in self.names if name in sys.modules and name not in self.barred]
        holders: dict[tuple[str, int], list[str]] = {}
        for name in ran:
            for unlike in state(sys.modules[name], self._is_hermes) - stock[name]:
                holders.setdefault(unlike, []).append(name)
        # Modules that import a registry fill it. Its own module, which came first, may do without them.
        barred = {name for names in holders.values() for name in names[1:] or names}
        return [name for name in ran if name not in barred]


def sharable(stock: Mapping[str, State], is_hermes: Callable[[str], bool], folder: Path) -> list[str]:
    """`stock` has what each module held in the rehearsal, in the order of import."""
    names: list[str] = []
    passed = list(stock)
    # A module may have passed thanks to one that was barred later.
    while passed != names:
        names, verdict = passed, folder / "passed"
        verdict.write_text("[]")
        if not (trial := os.fork()):
            try:
                signal.setitimer(signal.ITIMER_PROF, _SECONDS_FOR_A_TRIAL)
                os.environ["HERMES_HOME"] = str(folder / "home")
                verdict.write_text(json.dumps(_Trial(dict.fromkeys(names), is_hermes).run(stock)))
            finally:
                os._exit(0)
        with suppress(ChildProcessError):  # The kernel reaps it, which this reports once it has ended.
            os.waitpid(trial, 0)
        passed = json.loads(verdict.read_text())
    return names
