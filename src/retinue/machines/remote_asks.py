"""Other machines' approvals and questions, as asks here. An answer counts once that machine has it."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from ..turns.asks import Answer, AskData, AskKind, Asks
from .errors import Locked
from .protocol import Approval, AskReport
from .registry import Registry


class RemoteAsks:
    """The open asks of one request on another machine."""

    def __init__(self, asks: Asks, registry: Registry, machine: str, bot: str) -> None:
        self._asks, self._registry, self._machine, self._bot = asks, registry, machine, bot
        self._open: dict[str, asyncio.Task[Answer]] = {}

    def update(self, request: str, reports: Sequence[AskReport], turns: Mapping[str, str]) -> None:
        """Make the open asks equal to these. `turns` has the id here of each turn there."""
        for id in self._open.keys() - {report.id for report in reports}:
            self._open.pop(id).cancel()
        for report in reports:
            if report.id not in self._open:
                self._open[report.id] = asyncio.create_task(self._ask(request, report, turns[report.turn]))

    def close(self) -> None:
        self.update("", [], {})

    async def _ask(self, request: str, report: AskReport, turn: str) -> Answer:
        asked, forward = report.data, partial(self._forward, request, report.id)
        if isinstance(asked, Approval):
            data = AskData(command=asked.command, description=asked.description, choices=list(asked.choices))
            return await self._asks.ask(turn, AskKind.APPROVAL, {**data, "machine": self._machine}, forward)
        data = AskData(questions=asked.questions, machine=self._machine)
        return await self._asks.ask(turn, AskKind.QUESTION, data, forward)

    async def _forward(self, request: str, ask: str, answer: Answer) -> None:
        machine = self._registry.get(self._machine)
        try:
            await machine.reach().answer(self._bot, request, ask, answer)
        except Locked:
            machine.unlock("")
            raise Locked(
                f"Approving a command on {machine.name} needs its owner's password, once. "
                f"Give it with `retinue machine unlock {machine.name}`, then approve again."
            ) from None
