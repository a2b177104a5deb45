"""What the fork server holds for its workers: libraries imported, and Hermes compiled but not run.

Hermes' modules read the profile as they are imported: its paths, keys, model and command allowlist. Each
worker therefore runs them itself, in the stock order, and no profile's state is ever in the fork server.
"""

from __future__ import annotations

import functools
import gc
import importlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import psutil

from . import fork_pages, tuning_memory
from .fork_rehearsal import Notes
from .tuning_memory import stamp

# The parts of Hermes that only declare data classes, which are slow to build. They count as libraries.
_DECLARATIONS = ("tui_gateway.contracts",)
# Large libraries that many bots need and the rehearsal does not. They are loaded if installed.
_EXTRAS = ("anthropic", "mcp")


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


def _follow_truststore() -> None:
    """Hermes swaps Python's TLS class for truststore's before it imports urllib3, which keeps an alias."""
    truststore: Any = sys.modules.get("truststore")
    if truststore and (util := sys.modules.get("urllib3.util")):
        inject = truststore.inject_into_ssl

        @functools.wraps(inject)
        def inject_into_ssl() -> None:
            inject()
            vars(util)["SSLContext"] = truststore.SSLContext

        truststore.inject_into_ssl = inject_into_ssl


class Preload:
    def __init__(self) -> None:
        self.loaded = False
        self._libraries = _library_names()
        self._code: dict[str, CodeType] = {}
        self._files: dict[tuple[str, str], str] = {}  # By a module's name and its package's folder.
        self._stamps: dict[str, object] = {}
        self._variables: dict[str, str | None] = {}
        self._packages: set[str] = set()
        # Hermes' own installer has bootstrapped this process. Each worker does that again, for its profile.
        self._forgotten: list[object] = []
        self._forget_hermes()

    def _is_library(self, module: str) -> bool:
        return module.partition(".")[0] in self._libraries

    def _is_hermes(self, module: str) -> bool:
        return not self._is_library(module) and not module.startswith(
            ("__", "retinue_child", "sitecustomize")
        )

    def _forget_hermes(self) -> None:
        """The modules stay alive, since one may hold the lease on Hermes' installed packages."""
        self._forgotten += map(sys.modules.pop, filter(self._is_hermes, list(sys.modules)))

    def load(self, notes: Notes) -> str | None:
        """Load what the rehearsal used. Returns what makes this process unfit to fork, if anything."""
        gc.disable()
        process = psutil.Process()
        environment, descriptors = dict(os.environ), process.num_fds()
        self._packages = {path for path in notes.search_path if path.endswith("site-packages")}
        own = {name: file for name, file in notes.modules.items() if file and self._is_hermes(name)}
        # Installing or removing a package changes its folder on the search path.
        self._stamps = {path: stamp(path) for path in (*notes.search_path, *own.values())}
        tuning_memory.restore(notes.memory)
        search_path, sys.path[:] = sys.path[:], notes.search_path  # Hermes reorders it before it imports.
        with _noting_variables(self._variables):
            self._import(filter(self._is_library, [*notes.modules, *_EXTRAS]), own.keys() & _DECLARATIONS)
        sys.path[:] = search_path
        for name, file in own.items():
            if file.endswith(".py") and (code := SourceFileLoader(name, file).get_code(name)):
                self._code[file] = code
                self._files[name, str(Path(file.removesuffix("/__init__.py")).parent)] = file
        fork_pages.freeze(self._code.values())
        gc.enable()
        self.loaded = True
        problems = {
            "a library starts a thread when it is imported": process.num_threads() > 1,
            "a library keeps a file open when it is imported": process.num_fds() > descriptors,
            "a library changes the environment when it is imported": dict(os.environ) != environment,
            "a library reads the Hermes home when it is imported": "HERMES_HOME" in self._variables,
        }
        return next((problem for problem, found in problems.items() if found), None)

    def _import(self, libraries: Iterable[str], declarations: Iterable[str]) -> None:
        # Hermes finds its home through this module, so whatever needs it is left to the workers.
        sys.modules["hermes_constants"] = None  # type: ignore[assignment]
        for name in libraries:
            with suppress(ImportError):  # Some names are aliases, which another module's import makes.
                importlib.import_module(name)
        try:
            for name in declarations:
                importlib.import_module(name)
        except ImportError:
            self._forget_hermes()
        sys.modules.pop("hermes_constants", None)

    def outdated(self) -> bool:
        return any(stamp(path) != seen for path, seen in self._stamps.items())

    def use(self) -> None:
        """In a worker: import from the code that is already in memory."""
        read = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self._code.get(loader.path) or read(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        _follow_truststore()

    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        """Spares the search of a package's folder."""
        if file := self._files.get((name, next(iter(path or ()), ""))):
            return importlib.util.spec_from_file_location(name, file)
        return None

    def doubt(self) -> dict[str, object] | None:
        """In a worker that has loaded its profile: why its libraries may differ from a stock backend's."""
        if not self._packages.issubset(sys.path):
            return {"doubt": "Hermes has moved to other packages", "outdated": True}
        for name, value in self._variables.items():
            if os.environ.get(name) != value:
                return {"doubt": f"it sets {name}, which a shared library reads at import"}
        return None
