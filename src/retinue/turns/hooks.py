"""Where features join a turn."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ..hermes.backend import Prompt
from ..hermes.rpc import Params
from .turn import Turn


@dataclass
class Hooks:
    # By kind of turn: what the bot is sent, worded when the turn starts.
    prompts: dict[str, Callable[[Turn], Prompt]] = field(default_factory=dict)
    # Each may add to the prompt of any turn.
    dressers: list[Callable[[Turn, Prompt], None]] = field(default_factory=list)
    # By tool name: given the calling turn, the arguments and an id of the call.
    tools: dict[str, Callable[[Turn, Params, str], Params]] = field(default_factory=dict)
    # Called inside the transaction that ends a turn, so what they queue commits with its result.
    finished: list[Callable[[Turn], None]] = field(default_factory=list)
    # Each ends the chosen turns among those that it runs outside a worker, and returns when they have ended.
    stoppers: list[Callable[[Callable[[Turn], bool]], Awaitable[None]]] = field(default_factory=list)
