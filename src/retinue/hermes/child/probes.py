"""While an agent is built, an address that has let one of Hermes' probes time out gets no more."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from . import patches

_silent = ContextVar[set[object] | None]("silent", default=None)


def _build(stock: Callable[..., None], *arguments: Any, **options: Any) -> None:
    token = _silent.set(set())
    try:
        stock(*arguments, **options)
    finally:
        _silent.reset(token)


def _connect(stock: Callable[[Any, Any], None], socket: Any, address: Any) -> None:
    if (silent := _silent.get()) is None:
        return stock(socket, address)
    if address in silent:
        raise TimeoutError("timed out")
    try:
        return stock(socket, address)
    except TimeoutError:
        silent.add(address)
        raise


def install() -> None:
    patches.AGENT_BUILD.apply(_build)
    patches.CONNECT.apply(_connect)
