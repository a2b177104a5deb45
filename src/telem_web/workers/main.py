"""The script that a worker process runs. It serves one module's functions until its input ends."""

import contextlib
import dataclasses
import faulthandler
import importlib
import json
import os
import signal
import sys
from pathlib import Path
from types import ModuleType

_PACKAGE = "telem_worker"
_MOST_MEMORY_BYTES = 4 * 2**30
# The parent ends a late worker itself, unless it has died.
_GRACE_SECONDS = 2


def _load_plugin() -> None:
    """Make the plugin's folder importable, whatever it is called, without running its `__init__`."""
    package = sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    package.__path__ = [str(Path(__file__).parents[1])]


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY_BYTES, hard))


def serve(module: str) -> None:
    # Whatever a library prints goes to the log, and not into an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()
    _limit_memory()
    _load_plugin()
    errors = importlib.import_module(f"{_PACKAGE}.errors")
    with contextlib.suppress(ImportError):  # The first request reports it.
        importlib.import_module(f"{_PACKAGE}.{module}")

    for line in sys.stdin.buffer:
        request = json.loads(line)
        body = sys.stdin.buffer.read(request["size"])
        faulthandler.dump_traceback_later(request["seconds"] + _GRACE_SECONDS, exit=True)
        answer: dict[str, object]
        try:
            function = getattr(importlib.import_module(f"{_PACKAGE}.{module}"), request["function"])
            answer = {"result": dataclasses.asdict(function(body, **request["options"]))}
        except errors.Failure as failure:
            answer = {"error": str(failure)}
        except ImportError as error:
            answer = {"error": str(errors.missing_module(error))}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve(sys.argv[1])
