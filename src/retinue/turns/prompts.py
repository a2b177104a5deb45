"""What a bot is sent for a turn, and the tools that it is given. Features register both here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ..hermes.backend import Prompt
from ..hermes.rpc import Params
from .payloads import Payload
from .table import Turns
from .turn import Trust, Turn

P = TypeVar("P", bound=Payload)
PromptFilter = Callable[[Turn, Prompt], None]
# Given the calling turn, the model's arguments and an id of the call. Its result goes to the model as JSON.
Tool = Callable[[Turn, Params, str], Params]


class Prompts:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._builders: dict[type[Payload], Callable[[Turn, Any], Prompt]] = {}
        self._filters: list[PromptFilter] = []
        self._tools: dict[str, Tool] = {}

    def register(self, payload: type[P], builder: Callable[[Turn, P], Prompt]) -> None:
        """Have `builder` word the turns of one kind, at the moment when each starts."""
        self._builders[payload] = builder

    def add_filter(self, filter: PromptFilter) -> None:
        """Let `filter` add to the prompt of every turn that runs on this machine."""
        self._filters.append(filter)

    def add_tool(self, name: str, tool: Tool) -> None:
        self._tools[name] = tool

    def tool(self, name: str) -> Tool:
        return self._tools[name]

    def word(self, turn: Turn) -> Prompt:
        """The prompt as the turn's own kind words it."""
        return self._builders[type(turn.payload)](turn, turn.payload)

    def build(self, turn: Turn) -> Prompt:
        """The whole prompt. The turn's origin alone decides how far it is trusted."""
        prompt = self.word(turn)
        for filter in self._filters:
            filter(turn, prompt)
        origin = self._turns.get(turn.id).origin  # Wording it may have put it under supervision.
        trusted = origin.trust is Trust.OWNER and not prompt.quotes_others
        return replace(prompt, trusted=trusted, supervised=origin.is_supervised)
