"""What a child reports of its model calls. See `child/metering.py` and `child/model_errors.py`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .secrets import Secrets


@dataclass(frozen=True)
class CallUsage:
    model: str
    uncached: int
    cache_read: int
    cache_write: int
    output: int
    cost: float | None  # None is an unknown price.
    is_estimate: bool

    @property
    def tokens(self) -> int:
        return self.uncached + self.cache_read + self.cache_write + self.output


@dataclass(frozen=True)
class ModelFailure:
    """Why a turn got no answer. Only `message` is known if the fault was not in a model call."""

    message: str
    cause: str = ""  # Hermes' name for it, or `empty` or `dropped`.
    status: int | None = None
    retry_after: float | None = None
    model: str = ""
    host: str = ""
    is_untouched: bool = False  # The model had not answered once, so the turn has done nothing.

    def without(self, secrets: Secrets) -> ModelFailure:
        """Some providers quote the key that they refuse."""
        return replace(self, message=secrets.hide(self.message))
