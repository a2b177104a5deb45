"""Runs jobs concurrently, and gives up on them at a deadline."""

from __future__ import annotations

import contextvars
import copy
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from .errors import Failure, missing_module
from .hermes import profile

logger = logging.getLogger(__name__)

T = TypeVar("T")

_STOP_POLL_SECONDS = 0.1


class Deadline:
    """The moment by which a whole call ends. The user's Stop brings it forward."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._stopped = threading.Event()
        self._cancellations: set[Callable[[], None]] = set()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    @property
    def left(self) -> float:
        return 0 if self.stopped else max(0, self._end - time.monotonic())

    def timeout_error(self) -> Failure:
        if self.stopped:
            return Failure("Stopped by the user.")
        return Failure(f"No complete answer within {self._seconds:g} s. Try again later.")

    def check(self) -> float:
        """Return the seconds left, or raise if there are none."""
        if not (left := self.left):
            raise self.timeout_error()
        return left

    def sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)

    def earlier_by(self, seconds: float) -> Deadline:
        """Return a deadline for one step of the call, which leaves time for the steps after it."""
        earlier = copy.copy(self)
        earlier._end -= seconds
        return earlier

    @contextmanager
    def on_expiry(self, cancel: Callable[[], None]) -> Iterator[None]:
        """Have `gather` call `cancel` if it gives up on its jobs during this block."""
        self._cancellations.add(cancel)
        try:
            if not self.left:
                cancel()
            yield
        finally:
            self._cancellations.discard(cancel)

    def gather(self, jobs: Sequence[Callable[[], T]]) -> list[T | Failure]:
        """Run all jobs at once. One that fails or is late yields a `Failure` in its place."""
        done: queue.SimpleQueue[tuple[int, T | Failure]] = queue.SimpleQueue()

        def work(index: int) -> None:
            done.put((index, attempt(jobs[index])))

        for index in range(len(jobs)):
            # The context carries the profile and its keys. A pool would make exit wait for a late job.
            threading.Thread(target=contextvars.copy_context().run, args=(work, index), daemon=True).start()

        outcomes: dict[int, T | Failure] = {}
        while len(outcomes) < len(jobs):
            try:
                index, outcome = done.get(timeout=min(self.left, _STOP_POLL_SECONDS))
                outcomes[index] = outcome
            except queue.Empty:
                if profile.interrupted():
                    self._stopped.set()
                if not self.left:
                    for cancel in self._cancellations.copy():
                        cancel()
                    break
        return [outcomes.get(index, self.timeout_error()) for index in range(len(jobs))]


def attempt(job: Callable[[], T]) -> T | Failure:
    """Run a job and return its result, or a `Failure` for whatever it raised."""
    try:
        return job()
    except Failure as failure:
        return failure
    except ImportError as error:
        return missing_module(error)
    except Exception as error:
        logger.exception("Unexpected error")
        # The error's own text may quote a key, and only the log is redacted.
        return Failure(f"Unexpected {type(error).__name__}. `hermes logs` has the details.")
