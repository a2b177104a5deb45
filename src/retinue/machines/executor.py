"""The executor for the turns of bots on other machines. It keeps a delivery going for each."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from ..errors import NotFound, RetinueError
from ..identifiers import BotName, ChatId
from ..turns.chats import DiscardedChat
from ..turns.dispatcher import Executor, TurnFilter
from ..turns.live import Snapshot
from ..turns.queue import TURN_CHANGED
from ..turns.states import State
from ..turns.turn import STOPPED, Ending, Turn
from ..waiting import Tasks, set_within
from .delivery import DeliveryContext, DeliveryState, RemoteDelivery, show_waiting
from .errors import Unreachable
from .machine import Machine, MachineState
from .protocol import Report, WaitingRequest
from .registry import MACHINE_CHANGED, MACHINE_DROPPED
from .remote_turns import add_copy
from .transports.base import Transport

_SECONDS_TO_STOP = 8
_MAX_UNDER_WAY = 100  # Of one chat's queued messages, to a machine with a mailbox.
_SECONDS_BEFORE_ANOTHER_LOOK = 1
_LOST = Ending.interrupted("It may have run on its machine, and its end is unknown.")


class RemoteExecutor(Executor):
    def __init__(self, context: DeliveryContext) -> None:
        super().__init__()
        self._context, self._core, self._registry = context, context.core, context.registry
        self._deliveries: dict[str, RemoteDelivery] = {}
        self._states: dict[str, tuple[Machine, MachineState, list[str]]] = {}
        self._attending: set[tuple[str, str]] = set()
        self._changed_lines: set[ChatId] = set()  # Chats that may have more to send to a mailbox.
        self._tasks = Tasks()
        self._core.events.on(MACHINE_CHANGED, self._on_machine)
        self._core.events.on(MACHINE_DROPPED, self._on_dropped)
        self._core.events.on(TURN_CHANGED, self._on_turn)

    def resume(self) -> None:
        """Go on with an earlier server's deliveries. The other machines ran on meanwhile."""
        for stored in self._context.table.where():
            if self._core.turns.find(stored.id):
                self._begin(delivery := RemoteDelivery(self._context, stored.id, stored.data))
                self._note_line(delivery.root)
            else:
                self._context.table.delete("id = ?", stored.id)

    def awaited(self) -> set[str]:
        """The ids of the messages that are being delivered, and of their requests over there."""
        return {id for one in self._deliveries.values() for id in (one.root.id, one.state.request) if id}

    def accepts(self, turn: Turn) -> bool:
        return turn.bot.is_remote

    def is_running(self, turn: Turn) -> bool:
        """The copy of a turn over there is followed by the delivery of the turn that caused it."""
        while turn.id not in self._deliveries and turn.payload.is_reported and turn.parent:
            turn = self._core.turns.get(turn.parent)
        return turn.id in self._deliveries

    def recover(self, turn: Turn) -> None:
        self._core.queue.finish(turn.id, _LOST)

    def start(self, turns: Sequence[Turn]) -> None:
        turns = [turn for turn in turns if not self._note_line(turn)]
        self._send_lines()
        if not turns:
            return
        busy = {
            one.root.chat
            for one in self._deliveries.values()
            if not one.root.payload.is_reported and one.is_open
        }
        for turn in turns:
            if turn.chat not in busy:
                self._deliver(turn)

    def _note_line(self, turn: Turn) -> bool:
        """If the turn is in line for a machine with a mailbox, have that line looked at, and return True."""
        machine = self._registry.machines.get(turn.bot.machine or "")
        if is_in_line := bool(machine and machine.has_mailbox and turn.payload.lane == ""):
            self._changed_lines.add(turn.chat)
        return is_in_line

    def _send_lines(self) -> None:
        """Messages to a mailbox do not wait for each other, or a sender that sleeps would keep them back."""
        core = self._core
        for chat in list(self._changed_lines):
            for id in core.turns.first_queued_in(chat, _MAX_UNDER_WAY):
                if id not in self._deliveries and not core.hold_if_over_budget(turn := core.turns.get(id)):
                    self._deliver(turn)
            self._changed_lines.discard(chat)

    def _deliver(self, turn: Turn) -> None:
        state = DeliveryState(turn.bot.machine or "", allowances=self._core.requests.allowances(turn.request))
        self._begin(RemoteDelivery(self._context, turn.id, state))

    def _begin(self, delivery: RemoteDelivery) -> None:
        self._deliveries[delivery.root.id] = delivery
        self._tasks.start(delivery.run()).add_done_callback(partial(self._on_done, delivery))

    def _on_done(self, delivery: RemoteDelivery, _: object) -> None:
        del self._deliveries[delivery.root.id]
        if self._note_line(delivery.root):
            for other in self._deliveries.values():
                if other.root.chat == delivery.root.chat and other.is_sent_after(delivery.root):
                    other.poke()
        self.notify_ready()

    def live(self) -> list[Snapshot]:
        return [one.live.snapshot for one in self._deliveries.values() if one.live and one.is_open]

    async def close(self) -> None:
        await self._tasks.cancel()

    async def stop(self, chosen: TurnFilter) -> None:
        """Returns when those machines have stopped them, or cannot be reached to be told."""
        deliveries = [one for one in self._deliveries.values() if chosen(one.root) and not one.ended.is_set()]
        for delivery in deliveries:
            delivery.state = replace(delivery.state, stop=True)
            delivery.poke()
        await asyncio.gather(*map(self._see_stopped, deliveries))

    async def _see_stopped(self, delivery: RemoteDelivery) -> None:
        if not delivery.state.may_have_arrived or delivery.ended.is_set():
            return
        core, machine = self._core, delivery.state.machine
        core.db.eventually(lambda: delivery.save(delivery.state))
        with suppress(RetinueError):
            if self._registry.get(machine).is_reachable and await set_within(
                delivery.ended, _SECONDS_TO_STOP
            ):
                return
        detail = f"Stopped here. It may run on until {machine} can be told."

        def end_here() -> None:
            if core.turns.get(delivery.root.id).state is State.STOPPED:
                core.queue.note(delivery.root.id, detail=detail)
            delivery.end(replace(STOPPED, detail=detail))

        core.db.eventually(end_here)

    def wake(self, bot: BotName, chat: ChatId) -> bool:
        with suppress(RetinueError):
            if bot.machine and (transport := self._registry.get(bot.machine).reach()).wakes_bots:
                self._tasks.start(self._wake(transport, bot.profile))
                return True
        return False

    @staticmethod
    async def _wake(transport: Transport, bot: str) -> None:
        with suppress(RetinueError):  # The turn will meet the same, and report it.
            await transport.wake(bot)

    async def delete_session(self, chat: DiscardedChat) -> bool:
        if not (chat.bot.machine and chat.id.room):
            return False
        # Until the machine has been told to stop them, a turn could bring the session back.
        if any(delivery.root.chat == chat.id for delivery in self._deliveries.values()):
            raise Unreachable(f"{chat.bot.machine} is still at work in that room.")
        with suppress(NotFound):  # The machine or the bot is gone.
            await self._registry.get(chat.bot.machine).reach().delete_room(chat.bot.profile, chat.id.room)
        return True

    def _on_turn(self, turn: Turn) -> None:
        if not turn.is_open and (delivery := self._deliveries.get(turn.id)) and not delivery.state.request:
            delivery.poke()  # It was ended here, and need not go.
        if turn.state is State.QUEUED and turn.id not in self._deliveries:
            self._note_line(turn)
        if turn.state is not State.QUEUED or turn.reason:
            return
        if turn.payload.is_reported:
            self._core.db.after_commit(partial(self._pass_on_more, turn.request))
        elif (machine := self._registry.machines.get(turn.bot.machine or "")) and machine.trouble:
            self._explain(machine)

    def _pass_on_more(self, request: str) -> None:
        """The owner has chosen Continue, or reserved turns have come back."""
        allowances = self._core.requests.allowances(request)
        for delivery in self._deliveries.values():
            if delivery.root.request == request and (
                delivery.out_of_turns or delivery.state.allowances < allowances
            ):
                delivery.poke()

    def _explain(self, machine: Machine) -> None:
        """Say of the messages that have not left why they wait."""
        for turn in self._core.turns.queued_for_machine(machine.name):
            if (delivery := self._deliveries.get(turn.id)) and delivery.state.tried:
                continue  # It knows more.
            if isinstance(machine.trouble, Unreachable):
                show_waiting(self._core, turn, machine.trouble)
            elif turn.progress.unreachable:
                self._core.queue.set_state(
                    turn.id, State.QUEUED, progress=replace(turn.progress, unreachable=False)
                )

    def _on_machine(self, machine: Machine) -> None:
        if self._states.get(machine.name) != (now := (machine, machine.state, machine.scopes)):
            self._states[machine.name] = now
            self._core.db.on_rollback(lambda: self._states.pop(machine.name, None))
            self._explain(machine)
            self._poke(machine)
        self._attend_all(machine)

    def _attend_all(self, machine: Machine) -> None:
        is_online = (
            machine.state is MachineState.ONLINE and self._registry.machines.get(machine.name) is machine
        )
        for waiting in machine.waiting if is_online else ():
            followed = any(
                waiting.message == delivery.root.id or waiting.request == delivery.state.request
                for delivery in self._deliveries.values()
            )
            if not followed and (machine.name, waiting.request) not in self._attending:
                self._attending.add((machine.name, waiting.request))
                self._tasks.start(self._attend(machine, waiting))

    def _on_dropped(self, machine: Machine) -> None:
        self._states.pop(machine.name, None)
        self._poke(machine)

    def _poke(self, machine: Machine) -> None:
        for delivery in self._deliveries.values():
            if delivery.state.machine == machine.name:
                delivery.poke()

    async def _attend(self, machine: Machine, waiting: WaitingRequest) -> None:
        """Follow a request that waits for the owner over there, so that they can answer it here."""

        def follow(report: Report) -> None:
            turn = add_copy(self._core, machine.name, report.turns[0], None)
            if turn.id not in self._deliveries:
                delivery = RemoteDelivery(
                    self._context,
                    turn.id,
                    DeliveryState(machine.name, request=waiting.request, member=machine.member),
                )
                delivery.save(delivery.state)
                self._core.db.after_commit(partial(self._begin, delivery))

        with suppress(RetinueError, ValidationError):
            async with aclosing(machine.reach().follow("", waiting.request)) as stream:
                report = await anext(stream)
            if isinstance(report, Report) and report.asks:
                await self._core.db.retry(partial(follow, report))
        # If that report came too early or not at all, a machine that only waits sends no further news.
        await asyncio.sleep(_SECONDS_BEFORE_ANOTHER_LOOK)
        self._attending.remove((machine.name, waiting.request))
        self._attend_all(machine)
