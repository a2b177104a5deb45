"""Managing bots on another machine: it carries out the action that the owner asked for here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..identifiers import BotName
from ..store.events import EventType
from ..turns.core import Core
from .machine import Machine
from .protocol import ROUTINE_EVENTS, Bot, Json, ManagementRequest
from .registry import MACHINE_CHANGED, Registry
from .roster import RemoteRoster

# These go to clients under the names of this machine's own events, and to no listener here.
_REPEATED: Mapping[str, EventType[Json]] = {name: EventType[Json](name) for name in ROUTINE_EVENTS}


class Management:
    """It also repeats the machines' routine events here. Their answers pass through as JSON."""

    def __init__(self, core: Core, registry: Registry, roster: RemoteRoster) -> None:
        self._core, self._registry, self._roster = core, registry, roster
        core.events.on(MACHINE_CHANGED, self._repeat_events)

    async def call(self, machine: Machine, request: ManagementRequest) -> Json:
        """The answer as if from here: with our names for its bots, and our place in the event log."""
        seq = self._core.events.seq
        answer: Json = self._translated(machine, await machine.manage().manage(request))
        answer.pop("introduction", None)  # A turn that has no id here.
        return answer | {"seq": seq} if "seq" in answer else answer

    async def stop_chat(self, bot: BotName) -> set[str]:
        """End also what the bot does for others, if our key may, and return those requests."""
        if not (machine := self._registry.get(bot.machine or "")).is_managed:
            return set()
        return set(await machine.manage().stop_chat(bot.profile))

    def _repeat_events(self, machine: Machine) -> None:
        events, machine.events = machine.events, []
        self._core.db.on_rollback(lambda: machine.events.extend(events))
        for event in events:
            bot = BotName.on(machine.name, event.data.get("bot", ""))
            self._core.events.emit(
                _REPEATED[event.type], self._translated(machine, event.data) | {"bot": bot}
            )

    def _translated(self, machine: Machine, value: Any) -> Any:
        if isinstance(value, list):
            return [self._translated(machine, item) for item in value]
        if not isinstance(value, dict):
            return value
        if {"name", "title", "awake"} <= value.keys():
            machine.learn(bot := Bot.model_validate(value))
            here = self._roster.bots.get(BotName.on(machine.name, bot.name))
            return value | vars(here) if here else value
        renamed = {"bot": BotName.on(machine.name, value["bot"])} if isinstance(value.get("bot"), str) else {}
        return {name: self._translated(machine, item) for name, item in value.items()} | renamed
