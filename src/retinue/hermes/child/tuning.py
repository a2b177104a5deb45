"""x"""

from __future__ import annotations
from . import tuning_memory


def install(*, learning: bool) -> None:
    tuning_memory.learning = learning
