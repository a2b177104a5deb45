"""Managing bots on another machine: a request goes to the same route there, with the manage key."""

from __future__ import annotations

from typing import Any

from ..store.database import Row
from ..turns.core import Core
from .machine import Machine
from .protocol import Bot
from .registry import Registry
from .roster import RemoteRoster

_SECONDS = 180  # Making a bot starts Hermes several times.


class Management:
    """Also repeats the machines' routine events here."""

    def __init__(self, core: Core, registry: Registry, roster: RemoteRoster) -> None:
        self._core, self._roster = core, roster
        registry.on_change.append(self._repeat_events)

    async def call(self, machine: Machine, method: str, path: str, **options: Any) -> Row:
        """The answer as if from here: with our names for its bots, and our place in the event log."""
        seq = self._core.events.seq
        answer: Row = self._here(machine, await machine.manage().call(method, path, _SECONDS, **options))
        answer.pop("introduction", None)  # A turn that has no id here.
        return answer | {"seq": seq} if "seq" in answer else answer

    async def stop_chat(self, machine: Machine, bot: str) -> set[str]:
        """End also what the bot does for others, if our key may. Returns those requests."""
        if not machine.is_managed:
            return set()
        return set((await machine.manage().call("POST", f"/peer/bots/{bot}/stop"))["stopped"])

    def _repeat_events(self, machine: Machine) -> None:
        while machine.events:
            event = machine.events.pop(0)
            data = self._here(machine, event.data) | {"bot": f"{event.data.get('bot')}@{machine.name}"}
            self._core.events.emit(event.type, data)

    def _here(self, machine: Machine, value: Any) -> Any:
        if isinstance(value, list):
            return [self._here(machine, item) for item in value]
        if not isinstance(value, dict):
            return value
        if {"name", "title", "awake"} <= value.keys():
            machine.learn(bot := Bot.model_validate(value))
            return value | self._roster.rows[f"{bot.name}@{machine.name}"]
        renamed = {"bot": f"{value['bot']}@{machine.name}"} if isinstance(value.get("bot"), str) else {}
        return {name: self._here(machine, item) for name, item in value.items()} | renamed
