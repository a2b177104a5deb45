"""Worker processes for native code, so that a crash or a hang costs only the job that caused it.

A request is a line of JSON, which names a function and its options, followed by a body of bytes. The
answer is a line of JSON with either `result` or `error`. `main.py` is the other end.
"""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..deadline import Deadline
from ..errors import Failure

logger = logging.getLogger(__name__)

# A worker gets no keys, only what it needs to start and to reach the network.
_INHERITED = ("PATH", "HOME", "SYSTEMROOT", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_MOST_BUSY = 12
_IDLE_SECONDS = 60


def keyless_environment() -> dict[str, str]:
    """Return the variables that a child process may have."""
    environment = {k: v for k, v in os.environ.items() if k in _INHERITED or k.upper().endswith("_PROXY")}
    # Under Hermes' own installer the bare interpreter has no packages. The working directory stays off
    # the path, since a project folder could supply its own `ddgs.py`.
    environment["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, sys.path))
    return environment


class _Worker:
    def __init__(self, module: str, environment: dict[str, str]) -> None:
        self.environment = environment
        self.idle_timer: threading.Timer | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("main.py")), module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
        )

    def ask(self, header: dict[str, object], body: bytes) -> bytes:
        """Send a request and return the answer's line, which is incomplete if the process has ended."""
        requests, answers = self.process.stdin, self.process.stdout
        assert requests and answers
        with suppress(OSError):
            requests.write(json.dumps(header).encode() + b"\n")
            requests.write(body)
            requests.flush()
        return answers.readline()

    def close(self) -> str:
        """End the process, and return the end of its log."""
        if self.idle_timer:
            self.idle_timer.cancel()
        with self._log, suppress(OSError), self.process:
            self.process.kill()
            self._log.seek(0)
            log = self._log.read()[-4_000:]
        return log.decode(errors="replace")


class WorkerPool:
    """Runs the functions of one of the plugin's modules in processes that stay for a minute.

    A job waits `patience` seconds for a busy worker before it starts another.
    """

    def __init__(self, module: str, *, crash_message: str, patience: float = 0) -> None:
        self._module, self._crash_message, self._patience = module, crash_message, patience
        self._idle: list[_Worker] = []
        self._busy = 0
        self._changed = threading.Condition()

    def warm_up(self) -> None:
        """Start a worker if there is none, so that it loads while the caller waits for the network."""
        with self._changed:
            if not (self._idle or self._busy):
                self._park(_Worker(self._module, keyless_environment()))

    def call(self, function: str, body: bytes, deadline: Deadline, **options: object) -> Any:
        """Return what `function(body, **options)` returns, as JSON data."""
        with self._slot(deadline) as worker:
            header = {"function": function, "options": options, "size": len(body), "seconds": deadline.left}
            with deadline.on_expiry(worker.process.kill):
                line = worker.ask(header, body)
            if not line.endswith(b"\n"):
                log = worker.close()
                deadline.check()
                logger.warning("%s ended with %s: %s", self._module, worker.process.returncode, log)
                raise Failure(self._crash_message)
            with self._changed:
                self._park(worker)
        answer = json.loads(line)
        if "error" in answer:
            raise Failure(answer["error"])
        return answer["result"]

    @contextmanager
    def _slot(self, deadline: Deadline) -> Iterator[_Worker]:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or not self._busy, self._patience)
            if not self._changed.wait_for(lambda: self._busy < _MOST_BUSY, deadline.check()):
                raise deadline.timeout_error()
            deadline.check()
            self._busy += 1
            worker = self._idle.pop() if self._idle else None
        try:
            yield self._usable(worker)
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _usable(self, worker: _Worker | None) -> _Worker:
        """Return the worker, or a new one if it has ended or its proxy settings are out of date."""
        environment = keyless_environment()
        if worker and worker.idle_timer:
            worker.idle_timer.cancel()
        if worker and worker.process.poll() is None and worker.environment == environment:
            return worker
        if worker:
            worker.close()
        return _Worker(self._module, environment)

    def _park(self, worker: _Worker) -> None:
        worker.idle_timer = threading.Timer(_IDLE_SECONDS, self._retire, [worker])
        worker.idle_timer.daemon = True
        worker.idle_timer.start()
        self._idle.append(worker)

    def _retire(self, worker: _Worker) -> None:
        with self._changed:
            if worker not in self._idle:
                return
            self._idle.remove(worker)
        worker.close()
