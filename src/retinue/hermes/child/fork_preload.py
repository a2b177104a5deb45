"""What the fork server holds for its workers: libraries imported, and Hermes compiled and partly run.

Many of Hermes' modules read the profile as they are imported: its paths, keys, model and command allowlist.
Each worker runs those itself, in the stock order, and no profile's state is ever in the fork server.
"""

from __future__ import annotations

import gc
import importlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import psutil

from . import fork_pages, fork_rehearsal, fork_sharing, tuning, tuning_memory
from .fork_bindings import Bindings
from .tuning_memory import stamp


class _Listed(str):
    """A name met while the whole environment is copied for a subprocess, which decides nothing."""


@contextmanager
def _noting_variables(read: dict[str, str | None]) -> Iterator[None]:
    """Note each environment variable that is asked for, with its value."""
    plain: Any = type(os.environ)

    class Noting(plain):  # type: ignore[misc]
        def __iter__(self) -> Iterator[str]:
            return map(_Listed, super().__iter__())

        def __getitem__(self, name: str) -> str:
            if not isinstance(name, _Listed):
                value = os.environb.get(os.fsencode(name))
                read[name] = None if value is None else os.fsdecode(value)
            return str(super().__getitem__(name))

    os.environ.__class__ = Noting
    try:
        yield
    finally:
        os.environ.__class__ = plain


def _library_names() -> set[str]:
    """Python's own packages, and those of every distribution but Hermes and its plugins."""
    owners = importlib.metadata.packages_distributions()
    plugins = importlib.metadata.entry_points(group="hermes_agent.plugins")
    hermes = {*owners.get("hermes_cli", ()), *(plugin.dist.name for plugin in plugins if plugin.dist)}
    others = {name for name, distributions in owners.items() if hermes.isdisjoint(distributions)}
    return others | sys.stdlib_module_names


class Preload:
    def __init__(self) -> None:
        self.loaded = False
        self._libraries = _library_names()
        self._code: dict[str, CodeType] = {}
        self._files: dict[tuple[str, str], str] = {}  # By a module's name and its package's folder.
        self._stamps: dict[str, object] = {}
        # The C library has read the time zone.
        self._variables: dict[str, str | None] = {"TZ": os.environ.get("TZ")}
        self._bindings = Bindings(())
        self._added: set[str] = set()
        self._search_path: set[str] = set()
        # Hermes' own installer has bootstrapped this process. Each worker does that again, for its profile.
        # The modules stay alive, since one may hold the lease on Hermes' installed packages.
        self._forgotten = list(map(sys.modules.pop, filter(self.is_hermes, list(sys.modules))))

    def _is_library(self, module: str) -> bool:
        return module.partition(".")[0] in self._libraries

    def is_hermes(self, module: str) -> bool:
        return not self._is_library(module) and not module.startswith(
            ("__", "retinue_child", "sitecustomize")
        )

    def load(self, folder: Path, libraries: Iterable[str]) -> str | None:
        """Load what the rehearsal in `folder` used. Returns what makes this process unfit, if anything."""
        self.loaded = True
        return self._checked(lambda: self._load(folder)) or self.add(libraries)

    def add(self, libraries: Iterable[str]) -> str | None:
        """The same, for libraries that only some bots use."""
        new = set(libraries) - self._added
        self._added |= new
        return self._checked(lambda: self._import(sorted(new))) if new else None

    def _checked(self, load: Callable[[], None]) -> str | None:
        process = psutil.Process()
        environment, descriptors = dict(os.environ), process.num_fds()
        gc.disable()
        load()
        fork_pages.freeze(self._code.values())
        gc.enable()
        problems = {
            "a library starts a thread when it is imported": process.num_threads() > 1,
            "a library keeps a file open when it is imported": process.num_fds() > descriptors,
            "a library changes the environment when it is imported": dict(os.environ) != environment,
            "a library reads the Hermes home when it is imported": "HERMES_HOME" in self._variables,
        }
        return next((problem for problem, found in problems.items() if found), None)

    def _load(self, folder: Path) -> None:
        notes = fork_rehearsal.notes(folder)
        self._search_path = set(notes.search_path)
        own = {name: file for name, file in notes.modules.items() if file and self.is_hermes(name)}
        # Installing or removing a package changes its folder on the search path.
        self._stamps = {path: stamp(path) for path in (*notes.search_path, *own.values())}
        tuning_memory.restore(notes.memory)
        search_path, sys.path[:] = sys.path[:], notes.search_path  # Hermes reorders it before it imports.
        self._import(filter(self._is_library, notes.modules))
        for name, file in own.items():
            if file.endswith(".py") and (code := SourceFileLoader(name, file).get_code(name)):
                self._code[file] = code
                self._files[name, str(Path(file.removesuffix("/__init__.py")).parent)] = file
        self._use_code()
        tuning.install(learning=False)
        self._import(shared := fork_sharing.sharable(notes.states, self.is_hermes, folder))
        self._bindings = Bindings(shared)
        sys.path[:] = search_path

    def _import(self, names: Iterable[str]) -> None:
        with _noting_variables(self._variables):
            for name in names:
                with suppress(ImportError):  # Some names are aliases, which another module's import makes.
                    importlib.import_module(name)

    def outdated(self) -> bool:
        return any(stamp(path) != seen for path, seen in self._stamps.items())

    def _use_code(self) -> None:
        """Import from the code that is already in memory."""
        read = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self._code.get(loader.path) or read(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        """Spares the search of a package's folder."""
        if file := self._files.get((name, next(iter(path or ()), ""))):
            return importlib.util.spec_from_file_location(name, file)
        return None

    def fallback_reason(self) -> dict[str, object] | None:
        """In a worker that has loaded its profile: why its libraries may differ from a stock backend's."""
        if any(path.endswith("site-packages") for path in self._search_path.difference(sys.path)):
            return {"fallback_reason": "Hermes has moved to other packages", "outdated": True}
        if self.loaded and not self._search_path.issuperset(sys.path):
            return {"fallback_reason": "it has packages of its own"}
        for name, value in self._variables.items():
            if os.environ.get(name) != value:
                return {"fallback_reason": f"it sets {name}, which shared code reads at import"}
        return None

    def rebinding(self) -> dict[str, object] | None:
        """The same, for its plugins, which this loads."""
        import model_tools  # noqa: F401 - a stock backend loads them here too, after its own tools

        name = self._bindings.rebound()
        return {"fallback_reason": f"one of its plugins rebinds {name}"} if name else None
